#pragma once

#include <array>
#include <memory>
#include <optional>

#include "cluster/boinc/volunteers.h"
#include "data/splitting.h"
#include "evoconv/evoconv.h"
#include "evolve/convneat/convneat.h"
#include "evolve/exact/exact.h"
#include "evolve/layered/layered.h"
#include "readers/options.h"

namespace evoconv {

enum class StrategyName : std::uint8_t { layered, exact, exact_fast, convneat };
constexpr auto names_of(StrategyName /*tag*/) { return std::array{"layered", "exact", "exact-fast", "convneat"}; }

enum class Device : std::uint8_t { automatic, cpu, cuda };
constexpr auto names_of(Device /*tag*/) { return std::array{"auto", "cpu", "cuda"}; }

enum class WorkerKind : std::uint8_t { automatic, threads, mpi, boinc };
constexpr auto names_of(WorkerKind /*tag*/) { return std::array{"auto", "threads", "mpi", "boinc"}; }

enum class Arithmetic : std::uint8_t { automatic, float32, int8 };
constexpr auto names_of(Arithmetic /*tag*/) { return std::array{"auto", "float", "int8"}; }

/// All that a run depends on besides its data. This is also the one place that knows each strategy by name.
struct Settings {
  StrategyName strategy = StrategyName::layered;
  double time = 0;
  std::int64_t evaluations = 0;
  double epochs = 0;
  SizeLimits limits;
  Metric metric = Metric::automatic;
  Device device = Device::automatic;
  Arithmetic precision = Arithmetic::automatic;
  int threads = 0;
  int process_threads = 0;  ///< no setting: an MPI rank's share of its machine
  WorkerKind workers = WorkerKind::automatic;
  std::int64_t seed = 0;
  bool ordered = false;
  int window = 8;
  double job_timeout = 0;
  DataSettings data;
  Holdout validation;
  Holdout test;
  ExactSettings exact;
  LayeredSettings layered;
  ConvneatSettings convneat;
  boinc::VolunteerSettings volunteers;

  Schema schema();

  /// Throws InputError if they contradict each other.
  void check() const;
  /// Those that apply to the strategy.
  std::string toml();

  /// kNoClock if something else ends the run.
  [[nodiscard]] double seconds() const;
  [[nodiscard]] int thread_count() const;
  [[nodiscard]] bool wants_int8(const Model& model) const {
    return precision == Arithmetic::int8 || (precision == Arithmetic::automatic && model.prefers_int8);
  }
  [[nodiscard]] Holdout validation_holdout() const;
  [[nodiscard]] const Recipe& recipe() const;
  [[nodiscard]] std::unique_ptr<Strategy> make_search(Task task) const;
  [[nodiscard]] std::unique_ptr<Strategy> make_training(Task task) const;

  /// The graph of the model's genome, whatever graph it has now.
  [[nodiscard]] Graph lower(const Model& model) const;
};

/// The defaults with the options applied and checked. `strategy` replaces the default strategy.
Settings resolve(const Options& options, StrategyName strategy = StrategyName::layered);

/// A run's own settings, in TOML, with the options applied. The threads, the device and MPI are up to this launch.
Settings resolve_stored(std::string_view toml, const Options& options);

/// The same for work on a model, whose strategy they must not contradict.
Settings resolve(const Options& options, const Model& model);

}  // namespace evoconv
