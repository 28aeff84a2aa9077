#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "data/dataset.h"
#include "engine/recipe.h"
#include "network/graph.h"

namespace evoconv {

struct Batch {
  const Images* images = nullptr;
  std::span<const int> indices{};
  std::span<const Warp> warps{};                ///< one for each image, or none
  std::optional<std::uint64_t> pooling_seed{};  ///< draws the order of fractional pools
};

struct ExecutorOptions {
  int capacity = 64;     ///< the most images in a batch
  bool training = true;  ///< batch norm uses the batch's statistics, and `backward` may be called
  Precision precision = Precision::fp32;
};

/// Runs one graph on one thread. Weights and gradients are flat vectors in the order of its WeightLayout.
class Executor {
 public:
  virtual ~Executor() = default;

  /// `weights` must not change until the passes that use it are done.
  virtual void set_weights(std::span<const float> weights) = 0;
  /// Writes a row of logits for each image.
  virtual void forward(const Batch& batch, std::span<float> logits) = 0;
  /// Follows `forward`. The places of running statistics in `gradient` get the batch's mean and unbiased variance.
  virtual void backward(std::span<const float> logit_gradient, std::span<float> gradient) = 0;
};

struct Backend {
  std::string name;
  std::unique_ptr<Executor> (*compile)(const Graph&, const ExecutorOptions&);
};

}  // namespace evoconv
