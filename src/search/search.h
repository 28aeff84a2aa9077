#pragma once

#include <functional>
#include <span>

#include "search/ledger.h"
#include "search/workers.h"

namespace evoconv {

/// Hears what happens in a search, on the search's thread.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void on_outcome(const Outcome& /*outcome*/, const SearchState& /*state*/) {}
  /// After each result, once the workers have their next jobs, and several times a second.
  virtual void on_tick(const SearchState& /*state*/) {}
  /// Before the jobs that are out are cut short. A run that goes on later does so from here.
  virtual void on_interrupt(const SearchState& /*state*/) {}
};

struct SearchOptions {
  /// Seconds since the run began.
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

/// Carries jobs from the strategy to the workers, and results back, until the budget is spent. It starts with the jobs
/// that the ledger has out, and goes on past the time limit only until there is one trained network.
SearchState run_search(Ledger& ledger, Workers& workers, const SearchOptions& options,
                       std::span<Listener* const> listeners);

}  // namespace evoconv
