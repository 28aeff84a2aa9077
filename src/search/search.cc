#include "search/search.h"

#include <algorithm>

namespace evoconv {
namespace {

constexpr double kTick = 0.1;
/// However short the time, the first network trains for this long, so that there is a usable model.
constexpr double kGrace = 0.5;
/// If this many jobs fail in a row, more will not help.
constexpr int kHopelessFailures = 20;

class Search {
 public:
  Search(Ledger& ledger, Workers& workers, const SearchOptions& options, std::span<Listener* const> listeners)
      : ledger_(ledger),
        state_(ledger.state),
        flights_(ledger.flights()),
        workers_(workers),
        options_(options),
        listeners_(listeners) {}
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  /// Jobs must not run on after an exception.
  ~Search() {
    for (auto& [id, leash] : leashes_) leash.stop.request_stop();
  }

  SearchState run() {
    for (const auto& [id, flight] : flights_) {
      if (!flight.result) submit(flight.job);
    }
    while (true) {
      state_.seconds = options_.clock();
      watch_the_clock();
      ask_while_possible();
      if (flights_.empty()) break;
      for (Listener* listener : listeners_) listener->on_tick(state_);
      if (deliver()) continue;
      receive();
      deliver();
    }
    if (!is_stopping()) state_.stopped_by = reason_for_ending();
    return state_;
  }

 private:
  /// The hold on a job that the workers have.
  struct Leash {
    double deadline = 0;
    std::stop_source stop{};
  };

  [[nodiscard]] bool is_ordered() const { return options_.window > 0; }
  [[nodiscard]] bool is_stopping() const { return state_.stopped_by != StopReason::running; }
  [[nodiscard]] double seconds_left() const { return options_.seconds - options_.clock() - closing_seconds_; }

  [[nodiscard]] std::int64_t evaluations_left() const {
    const auto flying = std::ranges::count_if(flights_, [](const auto& entry) { return entry.second.is_evaluation; });
    return options_.evaluations - state_.evaluations - flying;
  }

  [[nodiscard]] int free_threads() const {
    if (is_ordered()) return std::ssize(flights_) < options_.window ? workers_.threads() : 0;
    int free = workers_.threads();
    for (const auto& [id, flight] : flights_) free -= flight.job.threads;
    return free;
  }

  /// A strategy that plans by the clock ends by itself, about when the time does.
  [[nodiscard]] StopReason reason_for_ending() const {
    if (evaluations_left() <= 0) return StopReason::evaluations;
    if (state_.failures_in_a_row > 0) return StopReason::failures;
    const bool is_time_up = options_.seconds != kNoClock && seconds_left() < std::max(1.0, 0.05 * options_.seconds);
    return is_time_up ? StopReason::time : StopReason::finished;
  }

  void watch_the_clock() {
    if (state_.stopped_by != StopReason::interrupt && options_.interrupted()) {
      for (Listener* listener : listeners_) listener->on_interrupt(state_);
      state_.stopped_by = StopReason::interrupt;
    } else if (!is_stopping() && seconds_left() <= 0) {
      state_.stopped_by = StopReason::time;
    }
    if (is_stopping() &&
        (state_.stopped_by == StopReason::interrupt || state_.has_candidate || state_.seconds >= grace_end_)) {
      for (auto& [id, leash] : leashes_) leash.stop.request_stop();
    }
    std::erase_if(leashes_, [&](auto& entry) {
      if (state_.seconds < entry.second.deadline) return false;
      entry.second.stop.request_stop();
      ledger_.lose(entry.first, "took longer than job_timeout");
      is_waiting_ = false;
      return true;
    });
  }

  [[nodiscard]] bool may_ask() const {
    if (is_waiting_ || free_threads() <= 0 || state_.failures_in_a_row >= kHopelessFailures) return false;
    return !is_stopping() || (!state_.has_candidate && flights_.empty());
  }

  void ask_while_possible() {
    if (flights_.empty()) is_waiting_ = false;
    while (may_ask()) {
      const Flight* flight = ledger_.ask({std::max(seconds_left(), 0.0), evaluations_left(), free_threads()});
      is_waiting_ = flight == nullptr;
      if (flight != nullptr) submit(flight->job);
    }
  }

  void submit(Job job) {
    Leash& leash = leashes_[job.id] = {options_.clock() + options_.job_timeout};
    job.stop = leash.stop.get_token();
    workers_.submit(std::move(job));
  }

  void receive() {
    std::optional<Result> result = workers_.wait(is_stopping() ? kTick : std::clamp(seconds_left(), 0.0, kTick));
    if (!result) return;
    leashes_.erase(result->id);
    if (result->validation) {
      // The job in progress has to be scored too when it is stopped.
      closing_seconds_ = result->seconds_per_scored_image * (options_.closing_images + result->validation->count());
    }
    ledger_.receive(std::move(*result));
  }

  /// Tells the strategy of one result, if one is due: any, or in an ordered run the oldest.
  bool deliver() {
    const auto due =
        is_ordered()
            ? std::ranges::min_element(flights_, {}, [](const auto& entry) { return entry.second.number; })
            : std::ranges::find_if(flights_, [](const auto& entry) { return entry.second.result.has_value(); });
    if (due == flights_.end() || !due->second.result) return false;
    const Outcome outcome = ledger_.deliver(due->first);
    is_waiting_ = false;
    state_.seconds = options_.clock();
    for (Listener* listener : listeners_) listener->on_outcome(outcome, state_);
    return true;
  }

  Ledger& ledger_;
  SearchState& state_;
  const std::map<JobId, Flight>& flights_;
  Workers& workers_;
  const SearchOptions& options_;
  std::span<Listener* const> listeners_;
  std::map<JobId, Leash> leashes_;
  double grace_end_ = options_.clock() + kGrace;
  double closing_seconds_ = 0;
  bool is_waiting_ = false;
};

}  // namespace

SearchState run_search(Ledger& ledger, Workers& workers, const SearchOptions& options,
                       std::span<Listener* const> listeners) {
  return Search(ledger, workers, options, listeners).run();
}

}  // namespace evoconv
