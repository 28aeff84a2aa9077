#pragma once

#include <cstdint>
#include <functional>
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

/// A node's maps for some images, with one image in each lane.
struct TappedMaps {
  float* data = nullptr;
  std::ptrdiff_t pixels = 0;
  std::ptrdiff_t pitch = 0;  ///< from one pixel to the next, in whole sets of lanes
  int channels = 0;
  int lanes = 0;

  template <class Visit>
  void for_each(Visit visit) const {
    for (std::ptrdiff_t pixel = 0; pixel < pixels; ++pixel) {
      for (int c = 0; c < channels; ++c) visit(c, std::span(data + (pixel * pitch + c) * lanes, lanes));
    }
  }
};

/// Sees each stored node's value, by its index, as soon as it is known, and may change it.
using Tap = std::function<void(int node, const TappedMaps& maps)>;

struct ExecutorOptions {
  int capacity = 64;     ///< the most images in a batch
  bool training = true;  ///< batch norm uses the batch's statistics, and `backward` may be called
  Precision precision = Precision::fp32;
  Tap tap{};  ///< only for the CPU backend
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
