#include "api/population.h"

#include <algorithm>

#include "api/run_folder.h"
#include "api/run_plan.h"
#include "base/arithmetic.h"
#include "base/text.h"
#include "export/int8.h"
#include "search/store.h"

namespace evoconv {
namespace {

/// The members mean something only with the settings and the splits that they were bred on.
void check_request(const EvalRequest& request) {
  if (!std::filesystem::exists(request.model / kStoreFile))
    refuse("--population needs a run's folder with its {}, and {} is not one", kStoreFile, request.model.string());
  if (!request.split.empty()) refuse("--population scores the run's validation and test images; leave out --split");
  if (!request.options.config.empty()) refuse("--population uses the run's own settings; leave out --config");
  for (const std::string& assignment : request.options.assignments) {
    const std::string_view key = trimmed(std::string_view(assignment).substr(0, assignment.find('=')));
    if (key != "threads" && key != "device" && key != "precision" && key != "data.mirror")
      refuse("--population uses the run's own settings, so {} cannot be changed", key);
  }
}

/// The snapshot of a run that has stopped holds all that happened, so there are no events to replay.
std::vector<Candidate> members_of(const Store& store, const Settings& settings, Task task) {
  task.note = [](const std::string& /*text*/) {};
  const auto strategy = settings.make_search(std::move(task));
  Ledger(*strategy).restore(store.value("snapshot").at("ledger"));
  return strategy->population();
}

Json scores_of(Candidate candidate, const Dataset& data, bool in_int8, int threads) {
  Model& model = candidate.model;
  if (in_int8 && model.ranges.empty()) model.ranges = calibrate(model.network, data, threads);
  Inference inference(model, in_int8, threads);
  const Cost cost = cost_of(model.network.graph);
  Json row{{"candidate", candidate.id}, {"weights", cost.weights}, {"macs", cost.macs}};
  for (const Split split : {Split::validation, Split::test}) {
    const auto field = [&](const char* name) -> Json& { return row[fmt::format("{}_{}", name_of(split), name)]; };
    field("loss") = field("accuracy") = field("balanced_accuracy") = nullptr;
    if (data[split].empty()) continue;
    const Score score = score_on(data, data[split], inference.logits(data.images, data[split]));
    field("loss") = score.mean_loss();
    field("accuracy") = score.accuracy();
    field("balanced_accuracy") = score.balanced_accuracy();
  }
  return row;
}

Json score_members(const EvalRequest& request, const Observer& observer) {
  const Path& folder = request.model;
  const Store store(folder / kStoreFile);
  if (const Json progress = store.value("progress"); progress.is_null() || progress.at("stopped_by") == "running")
    refuse("{} is running or was killed; wait for it, or end it with `evoconv resume`", folder.string());
  RunPlan plan = store.value("plan");
  Options options = request.options;
  options.assignments.insert(options.assignments.begin(), "threads=0");
  const Settings settings = resolve_stored(plan.settings, options);
  const Candidate winner{read_result(folder).at("candidate"), load_model(model_file(folder))};
  const bool in_int8 = settings.wants_int8(winner.model);
  auto [data, task] = reload(plan, {.data = request.data}, folder, settings, observer);
  std::vector<Candidate> members = members_of(store, settings, planned_task(std::move(task), settings, plan));

  Json report{{"members", Json::array()},
              {"winner", scores_of(winner, data, in_int8, settings.thread_count())},
              {"validation_images", data[Split::validation].size()},
              {"test_images", data[Split::test].size()},
              {"int8", in_int8}};
  for (std::int64_t done = 0; Candidate & member : members) {
    if (observer.interrupted()) throw Interrupted();
    observer.counted("Scoring", done++, count_of(members));
    report["members"].push_back(scores_of(std::move(member), data, in_int8, settings.thread_count()));
  }
  return report;
}

}  // namespace

Json evaluate_population(const EvalRequest& request, const Observer& observer) {
  check_request(request);
  try {
    return score_members(request, observer);
  } catch (const Json::exception& error) {
    refuse("{} is damaged ({})", (request.model / kStoreFile).string(), error.what());
  }
}

}  // namespace evoconv
