#pragma once

#include "api/run_folder.h"
#include "api/supervisor.h"
#include "base/stopwatch.h"
#include "search/journal.h"

namespace evoconv {

/// What a run was begun with, and what its strategy last planned for. The store keeps it.
struct RunPlan {
  std::string settings{};                      ///< TOML, whose time and evaluations are the run's totals
  std::array<std::string, 3> data{};           ///< absolute paths of the data, the validation data and the test data
  std::array<std::string, 3> relative_data{};  ///< the same from the run's folder
  std::string data_hash{};
  std::vector<std::uint8_t> start{};  ///< a model file, or empty
  double granted_at = 0;              ///< the seconds that the run had had when it got its present budget
  int threads = 1;
  std::string version{};
  std::vector<std::pair<double, std::int64_t>> grants{};  ///< each time and count that it was given
};
void to_json(Json& json, const RunPlan& plan);
void from_json(const Json& json, RunPlan& plan);

/// Depends on the images, their labels, their order and their splits.
std::string hash_of(const Dataset& data);

/// One stretch of a search in its folder, from where the store left off to the next stop.
class Run {
 public:
  /// The caller holds the folder's lock. All must outlive the run.
  Run(Path folder, Store& store, const Dataset& data, const Observer& observer, const Stopwatch& clock);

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
  const Observer& observer_;
  const Stopwatch& clock_;
  Front front_;
  double earlier_seconds_ = 0;
  double store_seconds_ = 0;
  std::map<std::pair<JobId, double>, Json>
      published_;  ///< by id and fitness, the members of the front that have their files
};

}  // namespace evoconv
