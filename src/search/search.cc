#include "search/search.h"

#include <algorithm>
#include <map>

namespace evoconv {
namespace {

constexpr double kTick = 0.1;
/// If this many jobs fail in a row, more will not help.
constexpr int kHopelessFailures = 20;

class Search {
 public:
  Search(Strategy& strategy, Workers& workers, const SearchOptions& options, std::span<Listener* const> listeners)
      : strategy_(strategy), workers_(workers), options_(options), listeners_(listeners) {}
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  /// Jobs must not run on after an exception.
  ~Search() {
    for (auto& [id, flight] : flights_) flight.stop.request_stop();
  }

  SearchState run() {
    while (true) {
      watch_the_clock();
      ask_while_possible();
      if (flights_.empty()) break;
      if (!deliver()) receive();
      state_.seconds = options_.clock();
      for (Listener* listener : listeners_) listener->on_tick(state_);
    }
    if (!is_stopping_) state_.stopped_by = reason_for_ending();
    return state_;
  }

 private:
  /// A job that the strategy has not heard back from.
  struct Flight {
    std::int64_t number = 0;
    int threads = 0;
    bool is_evaluation = false;
    double deadline = 0;
    std::stop_source stop{};
    std::optional<Result> result{};
  };

  [[nodiscard]] bool is_ordered() const { return options_.window > 0; }
  [[nodiscard]] double seconds_left() const { return options_.seconds - options_.clock() - closing_seconds_; }

  [[nodiscard]] std::int64_t evaluations_left() const {
    const auto flying = std::ranges::count_if(flights_, [](const auto& entry) { return entry.second.is_evaluation; });
    return options_.evaluations - state_.evaluations - flying;
  }

  [[nodiscard]] int free_threads() const {
    if (is_ordered()) return std::ssize(flights_) < options_.window ? workers_.threads() : 0;
    int free = workers_.threads();
    for (const auto& [id, flight] : flights_) free -= flight.threads;
    return free;
  }

  /// A strategy that plans by the clock ends by itself, about when the time does.
  [[nodiscard]] StopReason reason_for_ending() const {
    if (evaluations_left() <= 0) return StopReason::evaluations;
    if (failures_in_a_row_ > 0) return StopReason::failures;
    const bool is_time_up = options_.seconds != kNoClock && seconds_left() < std::max(1.0, 0.05 * options_.seconds);
    return is_time_up ? StopReason::time : StopReason::finished;
  }

  void watch_the_clock() {
    if (options_.interrupted()) {
      stop(StopReason::interrupt);
    } else if (seconds_left() <= 0) {
      stop(StopReason::time);
    }
    std::erase_if(flights_, [&](auto& entry) {
      if (entry.second.result || options_.clock() < entry.second.deadline) return false;
      entry.second.stop.request_stop();
      strategy_.lose(entry.first);
      count_failure("took longer than job_timeout");
      return true;
    });
  }

  void stop(StopReason reason) {
    is_stopping_ = true;
    state_.stopped_by = reason;
    for (auto& [id, flight] : flights_) flight.stop.request_stop();
  }

  [[nodiscard]] bool may_ask() const {
    if (is_waiting_ || free_threads() <= 0 || failures_in_a_row_ >= kHopelessFailures) return false;
    return !is_stopping_ || (!has_candidate_ && flights_.empty());
  }

  void ask_while_possible() {
    if (flights_.empty()) is_waiting_ = false;
    while (may_ask()) {
      Answer answer = strategy_.ask({std::max(seconds_left(), 0.0), evaluations_left(), free_threads()});
      auto* order = std::get_if<Order>(&answer);
      is_waiting_ = order == nullptr;
      if (is_waiting_) break;
      Flight& flight = flights_[order->job.id];
      flight = {asks_++, order->job.threads, order->is_evaluation, options_.clock() + options_.job_timeout};
      if (is_stopping_) flight.stop.request_stop();
      order->job.stop = flight.stop.get_token();
      workers_.submit(std::move(order->job));
    }
  }

  /// A result for a job that is lost, or already answered, is dropped.
  void receive() {
    std::optional<Result> result = workers_.wait(is_stopping_ ? kTick : std::clamp(seconds_left(), 0.0, kTick));
    const auto found = result ? flights_.find(result->id) : flights_.end();
    if (found != flights_.end() && !found->second.result) found->second.result = std::move(result);
  }

  /// Tells the strategy of one result, if one is due: any, or in an ordered run the oldest.
  bool deliver() {
    const auto due =
        is_ordered()
            ? std::ranges::min_element(flights_, {}, [](const auto& entry) { return entry.second.number; })
            : std::ranges::find_if(flights_, [](const auto& entry) { return entry.second.result.has_value(); });
    if (due == flights_.end()) return false;
    std::optional<Result> result = std::move(due->second.result);
    if (!result) return false;
    state_.evaluations += due->second.is_evaluation ? 1 : 0;
    flights_.erase(due);
    is_waiting_ = false;
    if (result->validation) {
      // The job in progress has to be scored too when it is stopped.
      closing_seconds_ = result->seconds_per_scored_image * (options_.closing_images + result->validation->count());
    }
    if (result->failure.empty()) {
      failures_in_a_row_ = 0;
    } else {
      count_failure(result->failure);
    }
    if (const std::optional<Candidate> candidate = strategy_.tell(std::move(*result))) {
      has_candidate_ = true;
      for (Listener* listener : listeners_) listener->on_candidate(*candidate);
    }
    return true;
  }

  void count_failure(const std::string& reason) {
    ++state_.failures;
    ++failures_in_a_row_;
    state_.last_failure = reason;
    is_waiting_ = false;
  }

  Strategy& strategy_;
  Workers& workers_;
  const SearchOptions& options_;
  std::span<Listener* const> listeners_;
  SearchState state_;
  std::map<JobId, Flight> flights_;
  std::int64_t asks_ = 0;
  int failures_in_a_row_ = 0;
  double closing_seconds_ = 0;
  bool is_waiting_ = false;
  bool is_stopping_ = false;
  bool has_candidate_ = false;
};

}  // namespace

SearchState run_search(Strategy& strategy, Workers& workers, const SearchOptions& options,
                       std::span<Listener* const> listeners) {
  return Search(strategy, workers, options, listeners).run();
}

}  // namespace evoconv
