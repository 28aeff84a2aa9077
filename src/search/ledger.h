#pragma once

#include <map>

#include "base/json.h"
#include "evolve/strategy.h"

namespace evoconv {

enum class StopReason : std::uint8_t { time, evaluations, finished, failures, interrupt, running };
constexpr auto names_of(StopReason /*tag*/) {
  return std::array{"time", "evaluations", "finished", "failures", "interrupt", "running"};
}

struct SearchState {
  double seconds = 0;
  std::int64_t evaluations = 0;
  std::int64_t failures = 0;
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
  Job job{};
  bool is_evaluation = false;
  std::optional<Result> result{};  ///< that has come, but is not yet due
};

/// All dealings with a strategy, and the jobs that are out. Each change is an event, and since strategies are
/// deterministic, a snapshot and the events after it give the state again.
class Ledger {
 public:
  /// The strategy must outlive the ledger.
  explicit Ledger(Strategy& strategy) : strategy_(strategy) {}

  /// The new flight, or null if the strategy waits or is done.
  Flight* ask(const Budget& budget);

  /// A result for a job that is lost, or already answered, is dropped.
  void receive(Result result);

  /// Tells the strategy of a result that has been received.
  Outcome deliver(JobId id);

  void lose(JobId id, const std::string& reason);

  [[nodiscard]] const std::map<JobId, Flight>& flights() const { return flights_; }

  [[nodiscard]] Json snapshot() const;
  void restore(const Json& snapshot);

  /// Returns the outcome, if the event had one.
  std::optional<Outcome> replay(const Json& event);

  SearchState state;
  std::function<void(const Json& event)> on_event;  ///< may be empty

 private:
  void count_failure(const std::string& reason);

  Strategy& strategy_;
  std::map<JobId, Flight> flights_;
  std::int64_t asks_ = 0;
};

}  // namespace evoconv
