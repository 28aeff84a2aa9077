#pragma once

#include <map>

#include "base/json.h"
#include "evolve/strategy.h"
#include "search/shelf.h"

namespace evoconv {

enum class StopReason : std::uint8_t { time, evaluations, finished, failures, interrupt, running };
constexpr auto names_of(StopReason /*tag*/) {
  return std::array{"time", "evaluations", "finished", "failures", "interrupt", "running"};
}

struct SearchState {
  double seconds = 0;
  std::int64_t evaluations = 0;
  std::int64_t failures = 0;
  std::int64_t lost = 0;  ///< jobs that gave no result
  std::string last_failure{};
  std::int64_t results = 0;  ///< of all jobs, evaluations or not
  double training_flops = 0;
  int failures_in_a_row = 0;
  bool has_candidate = false;
  StopReason stopped_by = StopReason::running;
};

/// What came of one job.
struct Outcome {
  JobId id = 0;
  double training_flops = 0;
  std::string failure{};
  std::optional<Candidate> candidate{};
};

/// A job that the strategy has not heard back from.
struct Flight {
  std::int64_t number = 0;
  bool is_evaluation = false;
  int threads = 1;
  std::int64_t begin = 0;
  std::int64_t flops_per_image = 0;
  Bytes job{};  ///< encoded; empty if so many are out that only the workers have it
};

/// All dealings with a strategy, and the jobs that are out. Each change is an event, and since strategies are
/// deterministic, a snapshot and the events after it give the state again.
class Ledger {
 public:
  /// The strategy must outlive the ledger. Without a shelf, all jobs that are out stay in memory.
  explicit Ledger(Strategy& strategy, std::optional<Shelf> shelf = {})
      : strategy_(strategy), shelf_(std::move(shelf)) {}

  /// Nothing if the strategy waits or is done.
  std::optional<Job> ask(const Budget& budget);
  /// A result for a job that is lost, or already answered, is dropped.
  void receive(Result result);
  /// Tells the strategy of a result that has been received.
  Outcome deliver(JobId id);
  /// It counts as a failure too if one is named. A job that is already answered stays so.
  void lose(JobId id, const std::string& failure = "");

  [[nodiscard]] const std::map<JobId, Flight>& flights() const { return flights_; }
  /// Those that have come, but are not yet delivered.
  [[nodiscard]] const std::map<JobId, Result>& results() const { return results_; }
  /// Of a flight, if the ledger has kept it.
  [[nodiscard]] std::optional<Job> job(JobId id) const;
  [[nodiscard]] int threads_out() const { return threads_out_; }
  [[nodiscard]] std::int64_t evaluations_out() const { return evaluations_out_; }
  [[nodiscard]] const Strategy& strategy() const { return strategy_; }

  [[nodiscard]] Json snapshot() const;
  /// Of a new ledger.
  void restore(const Json& snapshot);
  /// Returns the outcome, if the event had one.
  std::optional<Outcome> replay(ByteView event);
  /// Clears the shelf of jobs that have ended. Only a snapshot makes that safe, since their events need them.
  void tidy() const;

  SearchState state;
  std::function<void(const std::function<Bytes()>& encode)> on_event;  ///< may be empty

 private:
  void log(const auto&... parts);
  void enter(JobId id, Flight flight);
  Flight strike(JobId id);
  void count_failure(const std::string& reason);

  Strategy& strategy_;
  std::optional<Shelf> shelf_;
  std::map<JobId, Flight> flights_;
  std::map<JobId, Result> results_;
  std::int64_t asks_ = 0;
  int threads_out_ = 0;
  std::int64_t evaluations_out_ = 0;
  bool is_replaying_ = false;
};

}  // namespace evoconv
