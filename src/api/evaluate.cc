#include <algorithm>
#include <numeric>

#include "api/population.h"
#include "api/prepare.h"
#include "api/run_folder.h"
#include "base/arithmetic.h"
#include "base/json.h"
#include "data/sketch.h"
#include "export/int8.h"
#include "readers/readers.h"

namespace evoconv {
namespace {

struct Selection {
  std::string name;
  std::vector<int> images;
};

/// Data without a test split is either new, and then all of it counts, or what the model was trained on, and then the
/// part that its search held out does.
Selection select(Dataset& data, const Model& model, const Settings& settings, std::string name) {
  const std::vector<int> all = data.all_images();
  if (name.empty()) {
    name = "test";
    if (data[Split::test].empty() && count_sketched(model.trained_on, data.images, all) == 0) name = "all";
    if (data[Split::test].empty() && name == "test" && settings.test.share == 0) name = "validation";
  }
  if (name == "all") return {name, all};
  const auto split = from_name<Split>(name);
  if (!split) refuse("--split must be train, validation, test or all, not '{}'", name);
  if (split != Split::test || data[Split::test].empty()) complete_splits(data, settings);
  if (data[*split].empty()) refuse("the data has no {} images; try --split all", name);
  return {name, data[*split]};
}

/// A run's own settings say how it split its data.
Settings settings_for(const EvalRequest& request, const Model& model) {
  const Path file = model_file(request.model);
  const Path run_settings = file.parent_path() / kSettingsFile;
  if (!request.options.config.empty() || file.filename() != kBestModelFile || !std::filesystem::exists(run_settings)) {
    return resolve(request.options, model);
  }
  Options options{run_settings, request.options.assignments};
  options.assignments.insert(options.assignments.begin(), {"threads=0", "device=auto"});
  return resolve(options, model);
}

Json share(int part, int whole) { return whole > 0 ? Json(static_cast<double>(part) / whole) : Json(); }

/// Confusion, precision, and recall when only confident answers count.
Json per_class_report(std::vector<float> logits, const std::vector<int>& labels,
                      const std::vector<std::string>& names) {
  constexpr std::array kThresholds{0.5, 0.7, 0.9, 0.99};
  const std::size_t classes = names.size();
  std::vector confusion(classes, std::vector<int>(classes));
  std::vector confident(classes, std::vector<int>(kThresholds.size()));
  std::vector<int> predicted(classes);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const auto row = std::span(logits).subspan(i * classes, classes);
    const auto guess = std::ranges::max_element(row) - row.begin();
    softmax(row);
    ++confusion[labels[i]][guess];
    ++predicted[guess];
    for (int t = 0; t < count_of(kThresholds); ++t)
      confident[guess][t] += guess == labels[i] && row[guess] >= kThresholds[t] ? 1 : 0;
  }
  Json report{{"classes", names}, {"confusion", confusion}};
  for (std::size_t label = 0; label < classes; ++label) {
    const int images = std::reduce(confusion[label].begin(), confusion[label].end());
    report["recall"][names[label]] = share(confusion[label][label], images);
    report["precision"][names[label]] = share(confusion[label][label], predicted[label]);
    for (int t = 0; t < count_of(kThresholds); ++t) {
      report["recall_by_threshold"][fmt::format("{}", kThresholds[t])][names[label]] =
          share(confident[label][t], images);
    }
  }
  return report;
}

}  // namespace

Json evaluate(const EvalRequest& request, const Observer& observer) {
  if (request.population) return evaluate_population(request, observer);
  if (request.data.empty())
    refuse("eval needs DATA, the labelled images to score; only --population knows a run's own");
  const Model model = load_model(model_file(request.model));
  const Settings settings = settings_for(request, model);
  ReadOptions options = read_options(settings, observer);
  options.fixed = preparer_of(model, settings);
  Dataset data = read_dataset(request.data, options);
  put_classes_first(data, model.classes);
  Selection selection = select(data, model, settings, request.split);

  std::map<std::string, int> unknown;
  std::vector<int> images;
  std::vector<int> labels;
  for (const int index : selection.images) {
    const int label = data.images.labels[index];
    if (label >= count_of(model.classes)) {
      ++unknown[data.classes[label]];
    } else {
      images.push_back(index);
      labels.push_back(label);
    }
  }
  if (images.empty())
    refuse("the model knows none of the classes in {}, such as '{}'", request.data.string(), data.classes.back());

  const std::vector<float> logits =
      Inference(model, settings.wants_int8(model), settings.thread_count()).logits(data.images, images);
  const Score score = score_logits(logits, labels, count_of(model.classes));
  Json report = per_class_report(logits, labels, model.classes);
  report.update({{"split", selection.name},
                 {"images", images.size()},
                 {"trained_on", count_sketched(model.trained_on, data.images, images)},
                 {"unknown_classes", unknown},
                 {"skipped", data.skipped.size()},
                 {"int8", settings.wants_int8(model)},
                 {"accuracy", score.accuracy()},
                 {"balanced_accuracy", score.balanced_accuracy()},
                 {"baseline", score.baseline()},
                 {"loss", score.mean_loss()}});
  return report;
}

}  // namespace evoconv
