// What a run's store says of its settings and data, and how they are found again.
#pragma once

#include "api/prepare.h"
#include "base/json.h"
#include "search/shelf.h"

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
  int all_threads = 1;
  std::uint64_t id = 0;  ///< random, to tell it from other runs in a BOINC project
  std::string version{};
  std::vector<std::pair<double, std::int64_t>> grants{};  ///< each time and count that it was given
};
void to_json(Json& json, const RunPlan& plan);
void from_json(const Json& json, RunPlan& plan);

/// Depends on the images, their labels, their order and their splits.
std::string hash_of(const Dataset& data);

void record_paths(RunPlan& plan, DataPaths data, const Path& folder);

/// The data and the task that the run was begun with. `given` names what has moved, and the plan learns where it is.
/// Throws InputError if the data is gone or has changed.
std::pair<Dataset, Task> reload(RunPlan& plan, const DataPaths& given, const Path& folder, const Settings& settings,
                                const Observer& observer);

/// None for an ordered run, which cannot afford to lose a job.
std::optional<Shelf> shelf_of(const Path& folder, const Settings& settings);

/// Strategies plan for the budget that they were last given.
Task planned_task(Task task, const Settings& settings, const RunPlan& plan);

}  // namespace evoconv
