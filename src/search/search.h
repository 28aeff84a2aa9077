#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "evolve/strategy.h"
#include "search/workers.h"

namespace evoconv {

enum class StopReason : std::uint8_t { time, evaluations, finished, failures, interrupt };
constexpr auto names_of(StopReason /*tag*/) {
  return std::array{"time", "evaluations", "finished", "failures", "interrupt"};
}

struct SearchState {
  double seconds = 0;
  std::int64_t evaluations = 0;
  std::int64_t failures = 0;
  std::string last_failure{};
  StopReason stopped_by = StopReason::finished;
};

/// Hears what happens in a search, on the search's thread.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual void on_candidate(const Candidate& /*candidate*/) {}
  /// After each result, and several times a second.
  virtual void on_tick(const SearchState& /*state*/) {}
};

struct SearchOptions {
  /// Seconds since the command began.
  std::function<double()> clock;
  double seconds = kNoClock;
  /// Images that will be scored after the search. Time is set aside for them.
  int closing_images = 0;
  std::int64_t evaluations = kUncounted;
  /// If positive, ask number i sees exactly the results up to i - window, however many workers there are.
  int window = 0;
  /// Seconds after which a job counts as lost.
  double job_timeout = kNoClock;
  std::function<bool()> interrupted = [] { return false; };
};

/// Carries jobs from the strategy to the workers, and results back, until the budget is spent. It goes on past the
/// time limit only until there is one trained network.
SearchState run_search(Strategy& strategy, Workers& workers, const SearchOptions& options,
                       std::span<Listener* const> listeners);

}  // namespace evoconv
