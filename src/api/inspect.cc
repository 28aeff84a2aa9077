#include <algorithm>
#include <fstream>

#include "api/prepare.h"
#include "api/run_folder.h"
#include "evoconv/classifier.h"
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
  if (is_run_folder(path)) {
    Json result = read_result(path);
    result["kind"] = "run";
    return result;
  }
  if (fs::exists(model_file(path)) && is_model_file(model_file(path))) return Classifier(path).describe();
  return inspect_data(path, resolve(options), observer);
}

Json network_shape(const Path& model) { return shape_json(load_model(model_file(model)).network.graph); }

}  // namespace evoconv
