#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/job.h"
#include "network/cost.h"
#include "network/model.h"

namespace evoconv {

inline constexpr double kNoClock = std::numeric_limits<double>::infinity();
inline constexpr std::int64_t kUncounted = std::numeric_limits<std::int64_t>::max();

/// All that a strategy knows of the problem. It never sees an image.
struct Task {
  Input input{};
  std::vector<std::string> classes{};
  std::vector<int> class_counts{};  ///< of the training images
  int validation_images = 0;
  SizeLimits limits{};
  Metric metric = Metric::automatic;
  std::uint64_t seed = 0;
  double seconds = kNoClock;     ///< the whole budget
  int threads = 1;               ///< to plan for; an ordered run must not depend on the real number
  int all_threads = 1;           ///< the same on all machines together; `threads` is the most that one job can use
  std::optional<Model> start{};  ///< to begin from; its classes lead `classes`
  bool is_resumed = false;       ///< the state will be restored, and with it the scale
  std::function<void(const std::string&)> note = [](const std::string& /*text*/) {};

  [[nodiscard]] std::int64_t training_images() const;
  /// At least one.
  [[nodiscard]] std::int64_t images_in(double epochs) const;
  /// Whether plain accuracy would hide a class that is never found.
  [[nodiscard]] bool is_skewed() const;
  [[nodiscard]] bool has_clock() const { return seconds != kNoClock; }
};

struct Budget {
  double seconds_left = kNoClock;
  std::int64_t evaluations_left = kUncounted;
  int free_threads = 1;
};

struct Order {
  Job job;
  bool is_evaluation = true;  ///< probes and further slices of one training are not
};
struct Wait {};
struct Done {};
using Answer = std::variant<Order, Wait, Done>;

/// A trained and scored network.
struct Candidate {
  JobId id = 0;
  Model model{};
  Score validation{};
  double fitness = 0;  ///< lower is better
  std::string origin{};
  std::vector<JobId> parents{};
  std::vector<JobId> population{};  ///< the strategy's, with this result taken in
  bool is_over_limits = false;      ///< then it is an ancestor of others, for the history alone
};

/// Proposes networks and learns from their results, which may come late, in any order, or never.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// `Wait` means until the next result. Job ids are the strategy's, and never repeat.
  virtual Answer ask(const Budget& budget) = 0;
  /// Called at most once for a job. Returns the network if it may be worth keeping.
  virtual std::optional<Candidate> tell(Result result) = 0;
  /// Called instead of `tell`.
  virtual void lose(JobId id) = 0;

  /// Whether the time for the candidates that are out is over, so that slow workers should not be waited for.
  [[nodiscard]] virtual bool are_jobs_overdue(double /*seconds_left*/) const { return false; }

  /// With thousands of jobs out, the search keeps on disk what the strategy holds for them, if it can let go of that.
  virtual std::vector<std::uint8_t> put_aside(JobId /*id*/) { return {}; }
  /// Comes before `tell`, but not before `lose`.
  virtual void take_back(JobId /*id*/, std::span<const std::uint8_t> /*memo*/) {}

  /// Lets a strategy that has run its course search on, when its run is given a new budget. No job is under way.
  virtual void reopen() {}

  /// With the same task and settings, a restored strategy answers as this one would.
  [[nodiscard]] virtual nlohmann::json save() const = 0;
  virtual void restore(const nlohmann::json& state) = 0;

  /// The trained members, fittest first. Each has only its id, model, fitness, origin and parents.
  [[nodiscard]] virtual std::vector<Candidate> population() const { return {}; }

  /// Fields for the run's report.
  [[nodiscard]] virtual nlohmann::json summary() const = 0;
};

}  // namespace evoconv
