#include "search/search.h"

#include <algorithm>
#include <deque>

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
    for (auto& [id, stop] : stops_) stop.request_stop();
  }

  SearchState run() {
    submit_again();
    while (true) {
      state_.seconds = options_.clock();
      watch_the_clock();
      ask_while_possible();
      if (write_off_losses()) continue;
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
  [[nodiscard]] bool is_ordered() const { return options_.window > 0; }
  [[nodiscard]] bool is_stopping() const { return state_.stopped_by != StopReason::running; }
  [[nodiscard]] double seconds_left() const { return options_.seconds - options_.clock() - closing_seconds_; }

  [[nodiscard]] std::int64_t evaluations_left() const {
    return options_.evaluations - state_.evaluations - ledger_.evaluations_out();
  }

  [[nodiscard]] int free_threads() const {
    if (is_ordered()) return std::ssize(flights_) < options_.window ? workers_.threads() : 0;
    return workers_.threads() - ledger_.threads_out();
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
      for (auto& [id, stop] : stops_) stop.request_stop();
    }
    for (; !deadlines_.empty() && deadlines_.front().first <= state_.seconds; deadlines_.pop_front()) {
      lose(deadlines_.front().second, "took longer than job_timeout");
    }
  }

  void lose(JobId id, const std::string& failure = "") {
    auto held = stops_.extract(id);
    if (held.empty()) return;
    held.mapped().request_stop();
    ledger_.lose(id, failure);
    is_waiting_ = false;
  }

  /// Whether there were any.
  bool write_off_losses() {
    const bool may_resume = state_.stopped_by == StopReason::interrupt;
    if (is_stopping() || ledger_.strategy().are_jobs_overdue(seconds_left())) workers_.abandon(may_resume);
    const std::vector<JobId> lost = workers_.take_lost();
    for (const JobId id : lost) lose(id);
    if (may_resume) state_.lost -= std::ssize(lost);  // the store still has them
    return !lost.empty();
  }

  [[nodiscard]] bool may_ask() const {
    if (is_waiting_ || free_threads() <= 0 || state_.failures_in_a_row >= kHopelessFailures) return false;
    return !is_stopping() || (!state_.has_candidate && flights_.empty());
  }

  void ask_while_possible() {
    if (flights_.empty()) is_waiting_ = false;
    // Thousands of idle workers must not keep results waiting. An ordered run fills its window first, as it must.
    constexpr int kAsksInARow = 2;
    for (int asks = 0; may_ask() && (is_ordered() || asks < kAsksInARow); ++asks) {
      std::optional<Job> job = ledger_.ask({std::max(seconds_left(), 0.0), evaluations_left(), free_threads()});
      is_waiting_ = !job;
      if (job) submit(std::move(*job));
    }
  }

  std::stop_token hold(JobId id) {
    if (options_.job_timeout != kNoClock) deadlines_.emplace_back(options_.clock() + options_.job_timeout, id);
    return stops_[id].get_token();
  }

  void submit(Job job) {
    job.stop = hold(job.id);
    if (job.is_slice || !flights_.at(job.id).is_evaluation || is_stopping())
      return workers_.submit_urgent(std::move(job));
    workers_.submit(std::move(job));
  }

  /// The jobs that were out when an earlier search stopped.
  void submit_again() {
    std::vector<JobId> gone;
    for (const auto& [id, flight] : flights_) {
      if (ledger_.results().contains(id)) continue;
      if (std::optional<Job> job = ledger_.job(id)) {
        submit(std::move(*job));
      } else if (workers_.reclaim(id)) {
        hold(id);
      } else {
        gone.push_back(id);
      }
    }
    for (const JobId id : gone) ledger_.lose(id);
  }

  void receive() {
    const double patience = is_stopping() ? kTick : std::clamp(seconds_left(), 0.0, kTick);
    std::optional<Result> result = workers_.wait(may_ask() ? 0 : patience);
    if (!result) return;
    stops_.erase(result->id);
    if (result->validation) {
      // The job in progress has to be scored too when it is stopped.
      closing_seconds_ = result->seconds_per_scored_image * (options_.closing_images + result->validation->count());
    }
    ledger_.receive(std::move(*result));
  }

  /// Tells the strategy of one result, if one is due: any, or in an ordered run the oldest.
  bool deliver() {
    if (ledger_.results().empty()) return false;
    const auto number = [](const auto& entry) { return entry.second.number; };
    const JobId due =
        is_ordered() ? std::ranges::min_element(flights_, {}, number)->first : ledger_.results().begin()->first;
    if (!ledger_.results().contains(due)) return false;
    const Outcome outcome = ledger_.deliver(due);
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
  std::map<JobId, std::stop_source> stops_;  ///< of the jobs that the workers have
  std::deque<std::pair<double, JobId>> deadlines_;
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
