// The two commands that make models: both run a strategy and keep the best that it offers.
#include "search/search.h"

#include "api/prepare.h"
#include "api/run_folder.h"
#include "base/arithmetic.h"
#include "base/json.h"
#include "base/stopwatch.h"
#include "data/sketch.h"
#include "search/front.h"
#include "search/thread_workers.h"

namespace evoconv {
namespace {

/// Runs a strategy, shows its progress and keeps its best model on disk.
class Supervisor final : public Listener {
 public:
  Supervisor(const Dataset& data, const Settings& settings, const Observer& observer, const Stopwatch& clock,
             std::optional<Model> start)
      : data_(data),
        settings_(settings),
        observer_(observer),
        clock_(clock),
        engine_(make_engine(data)),
        start_(std::move(start)),
        trained_on_(sketch_of(data.images, data[Split::train], start_ ? start_->trained_on : Sketch())) {}

  Json run(Strategy& strategy, const Path& model_file) {
    model_file_ = model_file;
    observer_.note(fmt::format("Training on {} with {} thread(s).", engine_->device(), settings_.thread_count()));
    SearchOptions options{.clock = [this] { return clock_.seconds(); },
                          .seconds = settings_.seconds(),
                          .closing_images = count_of(data_[Split::test]) / settings_.thread_count(),
                          .window = settings_.ordered ? settings_.window : 0,
                          .interrupted = observer_.interrupted};
    if (settings_.evaluations > 0) options.evaluations = settings_.evaluations;
    if (settings_.job_timeout > 0) options.job_timeout = settings_.job_timeout;
    const std::optional<Front::Entry> start = scored_start();
    ThreadWorkers workers(*engine_, settings_.thread_count());
    const SearchState state = run_search(strategy, workers, options, std::array<Listener*, 2>{&front_, this});
    if (front_.best() == nullptr) {
      fail("no network could be trained; the last one {}. Check the training settings, the rate first",
           state.last_failure);
    }
    const Front::Entry best = better_of(*front_.best(), start);
    save(best, model_file_);
    Json result = report(best, state);
    result.update(strategy.summary());
    return result;
  }

  [[nodiscard]] Json save_front(const Path& folder) const {
    Json list = Json::array();
    for (const Front::Entry& entry : front_.entries()) {
      const Path file = folder / fmt::format("{}.safetensors", entry.cost.weights);
      save(entry, file);
      list.push_back({{"model", file.string()},
                      {"weights", entry.cost.weights},
                      {"macs", entry.cost.macs},
                      {"validation_accuracy", validation_score(entry).accuracy()}});
    }
    return list;
  }

  void on_tick(const SearchState& state) override {
    constexpr double kSecondsBetweenSaves = 10;
    Progress progress{.seconds = state.seconds, .evaluations = state.evaluations};
    if (settings_.seconds() != kNoClock) progress.time_limit = settings_.seconds();
    if (const Front::Entry* best = front_.best()) {
      progress.validation_accuracy = best->candidate.validation.accuracy();
      progress.weights = best->cost.weights;
      if (best->candidate.id != saved_id_ && state.seconds >= next_save_) {
        save(*best, model_file_);
        saved_id_ = best->candidate.id;
        next_save_ = state.seconds + kSecondsBetweenSaves;
      }
    }
    observer_.progress(progress);
  }

 private:
  /// The starting model, if it would do as the result.
  [[nodiscard]] std::optional<Front::Entry> scored_start() const {
    if (!start_ || start_->network.weights.empty() || start_->classes != data_.classes) return std::nullopt;
    Front::Entry entry{{.model = *start_}, cost_of(start_->network.graph)};
    if (!settings_.limits.allow(entry.cost)) return std::nullopt;
    entry.candidate.validation = score(entry, Split::validation);
    return entry;
  }

  [[nodiscard]] Front::Entry better_of(const Front::Entry& best, const std::optional<Front::Entry>& start) const {
    const Metric metric = settings_.metric == Metric::automatic ? Metric::balanced : settings_.metric;
    if (!start || validation_score(best).fitness(metric) <= start->candidate.validation.fitness(metric)) return best;
    observer_.note("Nothing beat the starting model on validation, so it is kept.");
    return *start;
  }

  void save(const Front::Entry& entry, const Path& file) const {
    Model model = entry.candidate.model;
    model.trained_on = trained_on_;
    model.preprocessing = data_.preprocessing;
    save_model(model, file);
  }

  [[nodiscard]] Score score(const Front::Entry& entry, Split split) const {
    return score_model(*engine_, data_, entry.candidate.model, data_[split], settings_.thread_count());
  }

  /// On the whole split, even if the search used a part.
  [[nodiscard]] Score validation_score(const Front::Entry& entry) const {
    const Score& known = entry.candidate.validation;
    return known.count() == count_of(data_[Split::validation]) ? known : score(entry, Split::validation);
  }

  [[nodiscard]] Json report(const Front::Entry& best, const SearchState& state) const {
    Json result{{"model", model_file_.string()},
                {"strategy", settings_.strategy},
                {"classes", data_.classes},
                {"evaluations", state.evaluations},
                {"failures", state.failures},
                {"last_failure", state.last_failure},
                {"device", "cpu"},
                {"engine", engine_->device()},
                {"weights", best.cost.weights},
                {"macs", best.cost.macs},
                {"stopped_by", state.stopped_by}};
    for (const Split split : {Split::validation, Split::test}) {
      const bool exists = !data_[split].empty();
      const Score found = !exists ? Score() : split == Split::test ? score(best, split) : validation_score(best);
      const auto field = [&](const char* name) -> Json& { return result[fmt::format("{}_{}", name_of(split), name)]; };
      field("accuracy") = exists ? Json(found.accuracy()) : Json();
      field("balanced_accuracy") = exists ? Json(found.balanced_accuracy()) : Json();
      field("baseline") = exists ? Json(found.baseline()) : Json();
    }
    return result;
  }

  const Dataset& data_;
  const Settings& settings_;
  const Observer& observer_;
  const Stopwatch& clock_;
  std::unique_ptr<Engine> engine_;
  std::optional<Model> start_;
  Sketch trained_on_;
  Front front_;
  Path model_file_;
  JobId saved_id_ = -1;
  double next_save_ = 0;
};

}  // namespace

Json search(const SearchRequest& request, const Observer& observer) {
  const Stopwatch clock;
  std::optional<Model> start;
  if (!request.from.empty()) start = load_model(model_file(request.from));
  Settings settings = start ? resolve(request.options, *start) : resolve(request.options);
  if (request.data.test == "none") settings.test.share = 0;
  check_run_folder(request.out);
  Dataset data = load_for_training(request.data, settings, start, observer);
  const auto strategy = settings.make_search(make_task(data, settings, start, observer));

  const Path folder = create_run_folder(request.out, request.data.data);
  replace_file(folder / kSettingsFile, settings.toml());
  replace_file(folder / "split.csv", split_table(data));
  Supervisor supervisor(data, settings, observer, clock, start);
  Json result = supervisor.run(*strategy, folder / kBestModelFile);
  result["front"] = supervisor.save_front(folder / "front");
  result["seconds"] = clock.seconds();
  replace_file(folder / kResultFile, result.dump(2, ' ', false, Json::error_handler_t::replace));
  return result;
}

Json train(const TrainRequest& request, const Observer& observer) {
  const Stopwatch clock;
  Model model = load_model(model_file(request.model));
  Settings settings = resolve(request.options, model);
  settings.evaluations = 0;  // a search's settings file may be reused here
  if (std::filesystem::exists(request.out)) refuse("{} already exists; choose another --out", request.out.string());
  const Path folder = std::filesystem::absolute(request.out).parent_path();
  if (!std::filesystem::is_directory(folder))
    refuse("cannot write {}: the folder {} does not exist", request.out.string(), folder.string());
  if (request.from_scratch) {
    model.network.weights.clear();
    model.trained_on.clear();
  }
  Dataset data = load_for_training(request.data, settings, model, observer);
  const auto strategy = settings.make_training(make_task(data, settings, model, observer));
  Json result = Supervisor(data, settings, observer, clock, model).run(*strategy, request.out);
  result["seconds"] = clock.seconds();
  return result;
}

}  // namespace evoconv
