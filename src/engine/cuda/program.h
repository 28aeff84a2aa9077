#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/cuda/memory.h"
#include "engine/optimiser.h"
#include "network/pool_windows.h"

namespace evoconv::cuda {

/// How long one order should take: long against a launch, and short against a user who presses Ctrl-C.
inline constexpr double kOrderSeconds = 0.06;

/// A graph, and where its weights and its feed lie on the device.
struct Site {
  const Graph& graph;
  WeightLayout layout;
  std::vector<WeightRun> runs{};
  std::vector<int> first_windows{};  ///< by edge: its place in a shard's windows, or kNone
  Pixels pixels{};
  Feed feed{};
  Parameters parameters{};

  [[nodiscard]] int place(WeightKind kind, Id id) const { return static_cast<int>(layout.offset(kind, id)); }
  [[nodiscard]] NodeRule rule_of(const Node& node) const;
};

/// Takes the feed's first steps, and returns how many seconds the device spent on them.
using Runner = std::function<double(int steps)>;
/// The site and the memory outlive the runner.
using Compiler = std::function<Runner(const Site& site, Memory& memory)>;

struct ProgramOptions {
  Shards shards{};
  bool has_warps = false;
  const Recipe* recipe = nullptr;  ///< to train by, or none to score
  const float* lessons = nullptr;  ///< on the device
};

/// What the host has drawn for some steps.
struct Draws {
  std::vector<int> indices{};
  std::vector<Warp> warps{};
  std::vector<std::uint64_t> pooling_seeds{};  ///< one for each shard; only training reads these and the terms
  std::vector<StepTerms> terms{};
};

/// A network on the device, to be trained or scored.
class Program {
 public:
  /// The graph and the queue must outlive it. It takes all its device memory now.
  Program(const Graph& graph, const Pixels& pixels, const ProgramOptions& options, Queue& queue,
          const Compiler& compile);

  void set_weights(std::span<const float> weights);
  void set_state(const OptimiserState& state);
  [[nodiscard]] std::vector<float> weights() const { return read(site_.parameters.weights); }
  [[nodiscard]] OptimiserState state(std::int64_t steps) const;

  /// As many as the feed holds and the device takes in about kOrderSeconds.
  [[nodiscard]] int steps_in_order() const { return steps_in_order_; }
  [[nodiscard]] int batch() const { return site_.feed.shards.batch; }
  void run(const Draws& draws);

  /// These are of the last run's leading images.
  [[nodiscard]] std::vector<float> losses(std::size_t images) const { return memory_.read(site_.feed.losses, images); }
  [[nodiscard]] std::vector<float> logits(std::size_t images) const;
  [[nodiscard]] const float* logits_on_device() const { return site_.feed.logits; }

 private:
  void allocate_feed(const ProgramOptions& options);
  void allocate_parameters(const Recipe* recipe);
  std::vector<Window> arrange_windows(const Draws& draws, int steps);
  [[nodiscard]] std::vector<float> read(const float* vector) const;

  Memory memory_;
  Site site_;
  std::vector<std::pair<PoolWindows, Shape>> pools_;  ///< the fractional ones, with their targets
  int capacity_ = 1;                                  ///< in steps
  int steps_in_order_ = 1;
  Runner runner_;
};

}  // namespace evoconv::cuda
