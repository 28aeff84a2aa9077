#pragma once

#include "api/crew.h"
#include "api/run_folder.h"
#include "api/run_plan.h"
#include "api/supervisor.h"
#include "base/stopwatch.h"
#include "search/journal.h"

namespace evoconv {

/// One stretch of a search in its folder, from where the store left off to the next stop.
class Run {
 public:
  /// The caller holds the folder's lock. All must outlive the run.
  Run(Path folder, Store& store, const Dataset& data, Crew& crew, const Observer& observer, const Stopwatch& clock);

  /// `task` is that of `settings`. They may give a new budget; otherwise they are the plan's, threads aside.
  Json go(RunPlan plan, Settings settings, Task task, const CustomTrainer& trainer);

 private:
  /// The ledger's snapshot after all that the store has, or null for a new run.
  Json recover(const RunPlan& plan, Task task);
  Json publish(const Judge& judge, const Strategy& strategy, const SearchState& state, const RunPlan& plan);
  Json publish_front(const Judge& judge);
  [[nodiscard]] double seconds() const { return earlier_seconds_ + clock_.seconds(); }

  Path folder_;
  Store& store_;
  const Dataset& data_;
  Crew& crew_;
  const Observer& observer_;
  const Stopwatch& clock_;
  Front front_;
  double earlier_seconds_ = 0;
  double store_seconds_ = 0;
  std::map<std::pair<JobId, double>, Json>
      published_;  ///< by id and fitness, the members of the front that have their files
};

}  // namespace evoconv
