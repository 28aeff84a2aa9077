#include "evoconv/classifier.h"

#include <numeric>

#include "api/prepare.h"
#include "base/arithmetic.h"
#include "base/text.h"
#include "export/export.h"
#include "export/int8.h"
#include "network/footprint.h"
#include "network/network_json.h"
#include "readers/images/file_list.h"
#include "readers/unlabelled.h"
#include "report/diagram.h"

namespace evoconv {
namespace {

std::vector<float> probabilities_of(Inference& inference, const Images& images, std::size_t classes) {
  std::vector<int> indices(images.count());
  std::iota(indices.begin(), indices.end(), 0);
  std::vector<float> scores = inference.logits(images, indices);
  for (const int index : indices) softmax(std::span(scores).subspan(index * classes, classes));
  return scores;
}

std::map<std::string, std::string> exported_files(const Model& model, const Path& file, bool in_int8) {
  const std::string kind = lower_case(file.extension().string());
  const std::string name = file.filename().string();
  if (kind == ".c") return c_files(model, file.stem().string(), in_int8);
  if (kind == ".onnx") return {{name, onnx_file(model, in_int8)}};
  if (const auto drawing = drawing_of(model, kind)) return {{name, *drawing}};
  if (kind == ".safetensors") return {{name, encode_model(model)}};
  refuse("cannot export to {}: the name must end in .onnx, .c, .safetensors, .dot or .svg", file.string());
}

}  // namespace

struct Classifier::Content {
  Model model;
};

Classifier::Classifier(const Path& path)
    : Classifier(std::make_shared<Content>(Content{load_model(model_file(path))})) {}

Classifier Classifier::from_bytes(std::string_view bytes) {
  return Classifier(std::make_shared<Content>(Content{decode_model(bytes)}));
}

std::string Classifier::bytes() const { return encode_model(content_->model); }

const std::vector<std::string>& Classifier::classes() const { return content_->model.classes; }

Json Classifier::describe() const {
  const Model& model = content_->model;
  const Graph& graph = model.network.graph;
  const Cost cost = cost_of(graph);
  const Footprint footprint = footprint_of(graph);
  const auto edges = [&](auto is_kind) { return std::ranges::count_if(graph.edges, is_kind); };
  return {{"kind", "model"},
          {"strategy", model.strategy},
          {"classes", model.classes},
          {"input", graph.input.image},
          {"preprocessing", model.preprocessing},
          {"int8", model.prefers_int8},
          {"weights", cost.weights},
          {"macs", cost.macs},
          {"ram_bytes", footprint.ram_bytes},
          {"flash_bytes", footprint.flash_bytes},
          {"nodes", graph.nodes.size()},
          {"convolutions", edges([](const Edge& edge) { return edge.convolution() != nullptr; })},
          {"poolings", edges([](const Edge& edge) { return edge.pooling() != nullptr; })}};
}

std::vector<float> Classifier::predict(const ImageArray& images, const Options& options,
                                       const Observer& observer) const {
  const Model& model = content_->model;
  const Settings settings = resolve(options, model);
  std::vector<float> all;
  if (!images.shape.empty() && images.shape[0] == 0) return all;
  const ArraySource source = array_source(images, nullptr, settings.data);
  Inference inference(model, settings.wants_int8(model),
                      std::min(settings.thread_count(), divide_up(source.count, 32)));
  for_each_batch(
      source, preparer_of(model, settings), read_options(settings, observer), [&](const UnlabelledBatch& batch) {
        std::ranges::copy(probabilities_of(inference, batch.images, model.classes.size()), std::back_inserter(all));
      });
  return all;
}

void Classifier::predict(const std::vector<Path>& paths, const std::function<void(const Predictions&)>& use,
                         const Options& options, const Observer& observer) const {
  const Model& model = content_->model;
  const Settings settings = resolve(options, model);
  Inference inference(model, settings.wants_int8(model), settings.thread_count());
  std::int64_t used = 0;
  std::int64_t skipped = 0;
  for_each_batch(paths, preparer_of(model, settings), read_options(settings, observer),
                 [&](const UnlabelledBatch& batch) {
                   for (const SkippedFile& file : batch.skipped) observer.note(skip_note(file));
                   skipped += count_of(batch.skipped);
                   used += batch.images.count();
                   if (batch.images.count() > 0)
                     use({model.classes, batch.names, probabilities_of(inference, batch.images, model.classes.size())});
                 });
  if (static_cast<double>(skipped) > kMostSkipped * static_cast<double>(used + skipped)) {
    refuse("{} of the {} files cannot be used; each is listed above", skipped, used + skipped);
  }
}

Json Classifier::export_to(const Path& file, const Options& options) const {
  constexpr std::string_view kMark = "evoconv";
  const Model& model = content_->model;
  const bool in_int8 = resolve(options, model).wants_int8(model);
  // Exports can be made again, and models cannot.
  lower_case(file.extension().string()) == ".safetensors" ? check_new_file(file) : check_folder_of(file);
  const auto files = exported_files(model, file, in_int8);
  Json written = Json::array();
  for (const auto& [name, content] : files) {
    const Path path = file.parent_path() / name;
    const bool exists = std::filesystem::exists(path);
    // The user named neither the header nor the example, and may have made the example their own.
    if (exists && name.ends_with("_example.c") && path != file) continue;
    if (exists && files.size() > 1 && read_file(path).substr(0, 80).find(kMark) == std::string::npos) {
      refuse("{} exists and evoconv did not write it; choose another name", path.string());
    }
    written.push_back(path.string());
  }
  for (const Path path : written) replace_file(path, files.at(path.filename().string()));
  return {{"files", written}, {"int8", in_int8}};
}

}  // namespace evoconv
