// What the host and all kernels agree on. Every pointer here is to device memory.
#pragma once

#include <cstdint>

#include "base/shape.h"
#include "engine/augmentation.h"
#include "engine/shards.h"
#include "engine/update_rules.h"
#include "network/graph.h"

namespace evoconv::cuda {

inline constexpr int kLanes = 32;

/// Eight bf16 values in pairs, the first of each in the low half: what a lane loads at once.
struct alignas(16) Octet {
  std::uint32_t pairs[4];
};

/// Turns a pixel's byte into its standardised value.
struct Standard {
  float gain = 1;
  float offset = 0;
};

struct Pixels {
  const std::uint8_t* bytes = nullptr;
  const int* labels = nullptr;
  const Standard* standards = nullptr;  ///< by channel
  Shape image{};
  int padding = 0;
};

struct alignas(4) Window {
  std::uint16_t begin = 0;
  std::uint16_t end = 0;
};
static_assert(kMaxSide <= UINT16_MAX);

/// The steps of one order, drawn on the host by the code that the CPU engine uses.
struct Feed {
  const int* indices = nullptr;      ///< [step][image]
  const Warp* warps = nullptr;       ///< the same, or none
  const Window* windows = nullptr;   ///< [step][shard][fractional pooling][target rows, then columns]
  const StepTerms* terms = nullptr;  ///< [step]
  const float* lessons = nullptr;    ///< a teacher's logits, [step][image][class], or none
  float* losses = nullptr;           ///< [step][image]
  /// [step][image][class]. Training keeps only one step's, and replaces them by their gradient.
  float* logits = nullptr;
  Shards shards{};
  int windows_in_shard = 0;
  int classes = 0;
  float taught = 0;  ///< the teacher's share of the target
  float spread = 0;  ///< the share that is spread over all classes
  bool is_training = false;

  [[nodiscard]] constexpr float* logits_of(int step, int image) const {
    return logits + (std::int64_t{is_training ? 0 : step} * shards.batch + image) * classes;
  }
  [[nodiscard]] constexpr const Window* windows_of(int step, int shard) const {
    return windows + (std::int64_t{step} * shards.count + shard) * windows_in_shard;
  }
};

struct WeightRule {
  UpdateRule update = UpdateRule::statistic;
  bool decays = false;
};

/// Weights are updated so many at a time by one lane, and their vectors are padded to suit.
inline constexpr int kWeightsInLane = 4;

/// Vectors in the order of the graph's WeightLayout. Scoring has only the weights.
struct Parameters {
  float* weights = nullptr;
  float* gradient = nullptr;  ///< added to during a step, and zero between steps
  float* velocity = nullptr;
  float* squares = nullptr;
  float* directions = nullptr;  ///< that Muon orthogonalises
  const WeightRule* rules = nullptr;
  int size = 0;
};

inline constexpr int kNone = -1;

/// What a node does to the sum of its edges. The numbers are places among the weights, of the first channel.
struct NodeRule {
  Activation activation{};
  Norm norm = Norm::none;
  int bias = kNone;
  int scale = kNone;
  int shift = kNone;
  int mean = kNone;
  int variance = kNone;
};

/// Of one channel in one shard.
struct Moments {
  float mean = 0;
  float inverse_deviation = 1;
  float mean_change = 0;       ///< of the gradient behind the norm
  float mean_unit_change = 0;  ///< of that gradient times the normalised value
};

}  // namespace evoconv::cuda
