#include <algorithm>
#include <fstream>

#include "api/prepare.h"
#include "api/run_folder.h"
#include "network/network_json.h"
#include "network/shape_file.h"
#include "readers/readers.h"

namespace evoconv {
namespace {

namespace fs = std::filesystem;

/// A safetensors header starts after its eight-byte length.
bool is_model_file(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  return path.extension() == ".safetensors" || (file.seekg(7).get() == 0 && file.get() == '{');
}

Json inspect_model(const Path& file) {
  const Model model = load_model(file);
  const Graph& graph = model.network.graph;
  const Cost cost = cost_of(graph);
  const auto edges = [&](auto is_kind) { return std::ranges::count_if(graph.edges, is_kind); };
  return {{"kind", "model"},
          {"strategy", model.strategy},
          {"classes", model.classes},
          {"input", graph.input.image},
          {"preprocessing", model.preprocessing},
          {"weights", cost.weights},
          {"macs", cost.macs},
          {"nodes", graph.nodes.size()},
          {"convolutions", edges([](const Edge& edge) { return edge.convolution() != nullptr; })},
          {"poolings", edges([](const Edge& edge) { return edge.pooling() != nullptr; })}};
}

Json inspect_run(const Path& folder) {
  Json result = Json::parse(read_file(folder / kResultFile), nullptr, false);
  if (!result.is_object() || !result.contains("front"))
    refuse("{} is damaged; inspect its model instead", (folder / kResultFile).string());
  result["kind"] = "run";
  // The folder may have moved.
  result["model"] = model_file(folder).string();
  for (Json& entry : result["front"]) entry["model"] = (folder / "front" / Path(entry.at("model")).filename()).string();
  return result;
}

Json inspect_data(const Path& path, const Settings& settings, const Observer& observer) {
  Dataset data = read_dataset(path, read_options(settings, observer));
  const Duplicates duplicates = complete_and_check(data, settings);
  Json report{{"kind", "data"},
              {"classes", data.classes},
              {"input", data.images.shape},
              {"skipped", Json::array()},
              {"preprocessing", data.preprocessing},
              {"warnings", data.warnings}};
  report["original_sizes"] = {{"smallest", data.smallest}, {"largest", data.largest}};
  for (const Split split : kSplits) {
    report["images"][std::string(name_of(split))] = data[split].size();
    report["duplicates"][std::string(name_of(split))] = duplicates.copies[static_cast<int>(split)];
    report["near_duplicates"][std::string(name_of(split))] =
        duplicates.relatives[static_cast<int>(split)] - duplicates.copies[static_cast<int>(split)];
    report["class_counts"][std::string(name_of(split))] = data.class_counts(split);
  }
  for (const SkippedFile& file : data.skipped)
    report["skipped"].push_back({{"path", file.path}, {"reason", file.reason}});
  return report;
}

}  // namespace

Json inspect(const Path& path, const Options& options, const Observer& observer) {
  if (fs::exists(path / kResultFile) && fs::exists(path / kBestModelFile)) return inspect_run(path);
  if (fs::exists(model_file(path)) && is_model_file(model_file(path))) return inspect_model(model_file(path));
  return inspect_data(path, resolve(options), observer);
}

Json network_shape(const Path& model) { return shape_json(load_model(model_file(model)).network.graph); }

}  // namespace evoconv
