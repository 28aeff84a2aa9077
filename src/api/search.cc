// Starting a run, and taking one up again.
#include <random>

#include "api/run.h"

namespace evoconv {
namespace {

namespace fs = std::filesystem;

using Grant = std::pair<double, std::int64_t>;

Grant budget_in(const Options& options) {
  const Settings settings = resolve_stored("", options);
  return {settings.time, settings.evaluations};
}

/// Only the budget and the hardware may differ from what the run was begun with.
void check_same_search(Settings& wanted, const RunPlan& plan, const Path& folder) {
  auto stored = toml_values(resolve_stored(plan.settings, {}).toml());
  for (const auto& [key, value] : toml_values(wanted.toml())) {
    const bool is_free = key == "time" || key == "evaluations" || key == "threads" || key == "device" ||
                         key == "workers" || key == "job_timeout" || key == "data.mirror" || key.starts_with("boinc.");
    if (!is_free && stored[key] != value) {
      refuse("{} was begun with {} = {}, not {}; resume it as it is, or choose another --out", folder.string(), key,
             stored[key], value);
    }
  }
}

/// `budget` may change the settings' totals, given the seconds and evaluations that the run has had.
Json continue_run(Crew& crew, const Path& folder, const DataPaths& given, const Options& options,
                  const CustomTrainer& trainer, const Observer& observer,
                  const std::function<void(Settings&, RunPlan&, const Json& progress)>& budget) {
  const Stopwatch clock;
  if (!fs::exists(folder / kStoreFile)) {
    refuse("{} has no store to resume from; {}", folder.string(),
           fs::exists(folder / kBestModelFile) ? "`search --from` continues from its model"
                                               : "start it with `search --resume`");
  }
  const RunLock lock(folder);
  Store store(folder / kStoreFile);
  try {
    RunPlan plan = store.value("plan");
    Settings settings = resolve_stored(plan.settings, options);
    check_same_search(settings, plan, folder);
    budget(settings, plan, store.value("progress"));
    settings.check();
    crew.adopt(settings, trainer);
    auto [data, task] = reload(plan, given, folder, settings, observer);
    return Run(folder, store, data, crew, observer, clock)
        .go(std::move(plan), std::move(settings), std::move(task), trainer);
  } catch (const Json::exception& error) {
    refuse("{} is damaged ({})", (folder / kStoreFile).string(), error.what());
  }
}

}  // namespace

Json search(const SearchRequest& request, const Observer& observer) {
  const Stopwatch clock;
  Crew crew(request.options);
  if (crew.is_follower()) return crew.follow(observer, request.trainer);
  Path folder = request.resume && request.out.empty() ? latest_run_folder(request.data.data) : request.out;
  const bool exists = request.resume && is_run_folder(folder);
  if (exists && (fs::exists(folder / kStoreFile) || fs::exists(folder / kBestModelFile))) {
    // The command that began the run leaves its budget alone, even if `resume` has added to it. Another sets the total.
    const auto set_total = [asked = budget_in(request.options)](Settings& settings, RunPlan& plan,
                                                                const Json& /*progress*/) {
      const Settings stored = resolve_stored(plan.settings, {});
      const bool is_new = asked != plan.grants.at(0) && asked != Grant();
      if (is_new) plan.grants = {asked};
      std::tie(settings.time, settings.evaluations) = is_new ? asked : Grant(stored.time, stored.evaluations);
    };
    return continue_run(crew, folder, request.data, request.options, request.trainer, observer, set_total);
  }
  std::optional<Model> start;
  if (!request.from.empty()) start = load_model(model_file(request.from));
  Settings settings = start ? resolve(request.options, *start) : resolve(request.options);
  if (request.data.test == "none") settings.test.share = 0;
  if (!exists) check_run_folder(request.out);
  crew.adopt(settings, request.trainer);
  Dataset data = load_for_training(request.data, settings, start, observer);
  Task task = make_task(data, settings, start, observer);
  Task trial = task;
  trial.note = [](const std::string& /*text*/) {};
  (void)settings.make_search(std::move(trial));  // refuses impossible limits before there is a folder

  if (!exists) folder = create_run_folder(request.out, request.data.data);
  const RunLock lock(folder);
  RunPlan plan{.settings = settings.toml(),
               .data_hash = hash_of(data),
               .id = std::uint64_t{std::random_device()()} << 32 | std::random_device()(),
               .version = version(),
               .grants = {{settings.time, settings.evaluations}}};
  record_paths(plan, request.data, folder);
  if (start) std::ranges::copy(encode_model(*start), std::back_inserter(plan.start));
  if (fs::exists(folder / kStoreFile)) refuse("another search has taken {}; choose another --out", folder.string());
  Store::create(folder / kStoreFile, {.values = {{"plan", Store::pack(plan)}}});
  Store store(folder / kStoreFile);
  return Run(folder, store, data, crew, observer, clock)
      .go(std::move(plan), std::move(settings), std::move(task), request.trainer);
}

Json resume(const ResumeRequest& request, const Observer& observer) {
  Crew crew(request.options);
  if (crew.is_follower()) return crew.follow(observer, request.trainer);
  if (!is_run_folder(request.run)) refuse("{} is not a run's folder", request.run.string());
  // Here a time or a count is what the run gets from now on.
  const auto add_budget = [more = budget_in(request.options)](Settings& settings, RunPlan& plan, const Json& progress) {
    if (more == Grant()) return;
    const auto [seconds, evaluations] =
        progress.is_null() ? Grant() : Grant(progress.at("seconds"), progress.at("evaluations"));
    settings.time = more.first > 0 ? more.first + seconds : 0;
    settings.evaluations = more.second > 0 ? more.second + evaluations : 0;
    plan.grants.push_back(more);
  };
  return continue_run(crew, request.run, request.data, request.options, request.trainer, observer, add_budget);
}

}  // namespace evoconv
