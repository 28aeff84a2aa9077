#include "api/supervisor.h"

#include "base/arithmetic.h"

namespace evoconv {

Supervisor::Supervisor(const Dataset& data, const Settings& settings, const Observer& observer,
                       std::function<double()> clock)
    : data_(data), settings_(settings), observer_(observer), clock_(std::move(clock)) {}

SearchState Supervisor::run(Ledger& ledger, Front& front, const Engine& engine, Workers& workers,
                            const std::vector<Listener*>& others, Publish publish) {
  // Validation in float and in int8, and calibration, each as dear as so many plain images.
  constexpr int kClosingPasses = 4;
  constexpr int kCalibration = 3000;
  front_ = &front;
  publish_ = std::move(publish);
  const int threads = settings_.thread_count();
  observer_.note(fmt::format("Training on {} with {} thread(s).", engine.device(), engine.slots(threads)));
  const int closing = count_of(data_[Split::test]) + kClosingPasses * count_of(data_[Split::validation]) +
                      std::min(kCalibration, 3 * data_.images.count());
  SearchOptions options{.clock = clock_,
                        .seconds = settings_.seconds(),
                        .closing_images = closing / threads,
                        .window = settings_.ordered ? settings_.window : 0,
                        .interrupted = observer_.interrupted};
  if (settings_.evaluations > 0) options.evaluations = settings_.evaluations;
  if (settings_.job_timeout > 0) options.job_timeout = settings_.job_timeout;
  std::vector<Listener*> listeners{&front};
  listeners.insert(listeners.end(), others.begin(), others.end());
  listeners.push_back(this);
  SearchState state = run_search(ledger, workers, options, listeners);
  if (front.entries().empty()) {
    fail("no network could be trained; the last one {}. Check the training settings, the rate first",
         state.last_failure);
  }
  return state;
}

void Supervisor::on_tick(const SearchState& state) {
  constexpr double kShortestRest = 10;
  constexpr double kLongestRest = 120;
  constexpr double kRestForEachSecond = 150;
  constexpr double kTooLate = 3;
  Progress progress{.seconds = state.seconds, .evaluations = state.evaluations};
  if (settings_.seconds() != kNoClock) progress.time_limit = settings_.seconds();
  if (settings_.evaluations > 0) progress.evaluation_limit = settings_.evaluations;
  if (!front_->entries().empty()) {
    const Front::Entry& best = front_->entries().back();
    progress.validation_accuracy = best.candidate.validation.accuracy();
    progress.weights = best.cost.weights;
    const bool is_ending = state.stopped_by != StopReason::running || settings_.seconds() - state.seconds < kTooLate;
    if (state.results != published_results_ && state.seconds >= next_publication_ && !is_ending) {
      const double begun = clock_();
      publish_(state);
      published_results_ = state.results;
      next_publication_ = begun + std::clamp(kRestForEachSecond * (clock_() - begun), kShortestRest, kLongestRest);
    }
  }
  observer_.progress(progress);
}

}  // namespace evoconv
