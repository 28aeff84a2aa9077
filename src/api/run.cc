#include "api/run.h"

#include <fstream>
#include <set>

#include "api/engines.h"
#include "base/text.h"
#include "data/hash.h"

namespace evoconv {
namespace {

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return std::string(trimmed(std::string_view(line).substr(line.find(':') + 1)));
  }
  return "an unnamed processor";
}

}  // namespace

Run::Run(Path folder, Store& store, const Dataset& data, Crew& crew, const Observer& observer, const Stopwatch& clock)
    : folder_(std::move(folder)), store_(store), data_(data), crew_(crew), observer_(observer), clock_(clock) {}

Json Run::recover(const RunPlan& plan, Task task) {
  if (store_.value("progress").is_null()) return nullptr;
  const Settings settings = resolve_stored(plan.settings, {});
  task.note = [](const std::string& /*text*/) {};
  const auto strategy = settings.make_search(planned_task(std::move(task), settings, plan));
  Ledger ledger(*strategy, shelf_of(folder_, settings));
  earlier_seconds_ = Journal::recover(store_, ledger, front_, plan.version == version());
  // The jobs that an interrupt cut short are done again, but what they had reached stays on offer.
  if (const Json salvaged = store_.value("salvaged"); !settings.ordered && !salvaged.is_null())
    front_.restore(salvaged);
  return ledger.snapshot();
}

Json Run::go(RunPlan plan, Settings settings, Task task, const CustomTrainer& trainer) {
  const Json snapshot = recover(plan, task);
  const Settings before = resolve_stored(plan.settings, {});
  const Json stop = snapshot.is_null() ? Json() : store_.value("progress").at("stopped_by");
  const bool is_idle = !snapshot.is_null() && snapshot.at("is_idle");
  const bool has_ended = is_idle && stop != "running" && stop != "failures";
  const bool has_new_budget = settings.time != before.time || settings.evaluations != before.evaluations;
  if (has_new_budget) plan.granted_at = earlier_seconds_;
  plan.settings = settings.toml();
  plan.version = version();

  const auto engine = make_engine(data_, settings, observer_, trainer);
  const auto workers = crew_.hire(settings, data_, *engine, plan.id, observer_);
  plan.threads = settings.ordered ? 1 : workers->threads_of_a_job();
  plan.all_threads = settings.ordered ? 1 : workers->threads();
  const Judge judge(data_, settings, *engine, task.start);
  task.is_resumed = !snapshot.is_null();
  const auto strategy = settings.make_search(planned_task(std::move(task), settings, plan));
  Ledger ledger(*strategy, shelf_of(folder_, settings));
  if (!snapshot.is_null()) ledger.restore(snapshot);
  ledger.state.seconds = earlier_seconds_;
  ledger.state.failures_in_a_row = stop == "failures" ? 0 : ledger.state.failures_in_a_row;
  if (has_ended && !has_new_budget) {
    observer_.note("The run has spent its budget; --time or --evaluations adds to it.");
    ledger.state.stopped_by = stop;
    return publish(judge, *strategy, ledger.state, plan);
  }
  if (is_idle && stop != "running") strategy->reopen();

  Journal journal(store_, ledger, front_);
  journal.put("plan", plan);
  journal.put(
      "about",
      {{"version", version()},
       {"hardware", fmt::format("{}, {}, {} thread(s)", processor_name(), engine->device(), settings.thread_count())}});
  journal.take_snapshot(ledger.state);
  replace_file(folder_ / kSettingsFile, plan.settings);
  replace_file(folder_ / "split.csv", split_table(data_));
  Supervisor supervisor(data_, settings, observer_, [this] { return seconds(); });
  SearchState state = supervisor.run(ledger, front_, *engine, *workers, {&journal},
                                     [&](const SearchState& now) { publish(judge, *strategy, now, plan); });
  journal.close(state);
  if (state.stopped_by == StopReason::interrupt) store_.commit({.values = {{"salvaged", Store::pack(front_.save())}}});
  store_seconds_ = journal.seconds();
  state.seconds = kNoClock;
  if (judge.is_start(judge.choose(front_)))
    observer_.note("Nothing beat the starting model on validation, so it is kept.");
  return publish(judge, *strategy, state, plan);
}

Json Run::publish_front(const Judge& judge) {
  decltype(published_) kept;
  std::set<Path> files;
  Json list = Json::array();
  for (const Front::Entry& entry : front_.entries()) {
    const Path file = folder_ / "front" / fmt::format("{}.safetensors", entry.cost.weights);
    const std::pair key(entry.candidate.id, entry.candidate.fitness);
    Json& fields = kept[key] = published_[key];
    if (fields.is_null()) {
      save_model(judge.finished(entry), file);
      fields = {{"model", file.string()},
                {"weights", entry.cost.weights},
                {"macs", entry.cost.macs},
                {"validation_accuracy", judge.validation_score(entry).accuracy()}};
    }
    files.insert(file);
    list.push_back(fields);
  }
  published_ = std::move(kept);
  for (const Path& file : std::vector<Path>(std::filesystem::directory_iterator(folder_ / "front"), {})) {
    const bool is_ours = file.extension() == ".safetensors" && parse_number<std::int64_t>(file.stem().string());
    if (is_ours && !files.contains(file)) std::filesystem::remove(file);
  }
  return list;
}

Json Run::publish(const Judge& judge, const Strategy& strategy, const SearchState& state, const RunPlan& plan) {
  const Front::Entry& best = judge.choose(front_);
  const Model model = judge.finished(best);
  Judge::Verdict verdict = judge.verdict(model, state);
  Json& result = verdict.result;
  result.update(strategy.summary());
  result.update({{"model", (folder_ / kBestModelFile).string()},
                 {"report", (folder_ / kReportFile).string()},
                 {"candidate", best.candidate.id},
                 {"front", publish_front(judge)},
                 {"data_hash", plan.data_hash},
                 {"budgets", plan.grants},
                 {"start_hash", plan.start.empty() ? "" : fmt::format("{:016x}", hash_bytes(plan.start))},
                 {"lost", state.lost},
                 {"store_seconds", store_seconds_}});
  store_.commit({.values = {{"showcase", Store::pack(showcase_of(data_, verdict.split, verdict.logits))}}});
  save_model(model, folder_ / kBestModelFile);
  result["seconds"] = std::min(state.seconds, seconds());
  replace_file(folder_ / kResultFile, result.dump(2, ' ', false, Json::error_handler_t::replace));
  replace_file(folder_ / kReportFile, run_page(read_run(folder_)));
  return result;
}

}  // namespace evoconv
