#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "base/arithmetic.h"
#include "engine/executor.h"
#include "network/network.h"

namespace evoconv::cpu {

/// Images in a vector.
int lanes();

/// A node's maps for a batch, as [image group][row][column][channel] vectors with one image in each lane. So no
/// filter size, map size or channel count wastes a lane.
struct Maps {
  float* data = nullptr;  ///< null for a gradient that nobody needs
  Shape shape{};

  /// Vectors from one pixel to the next. It is odd where a channel's pixels would otherwise share one cache set.
  [[nodiscard]] std::ptrdiff_t pitch() const {
    return shape.channels + (shape.channels % 16 == 0 && shape.pixels() > 1 ? 1 : 0);
  }
  [[nodiscard]] std::ptrdiff_t group_size() const { return shape.pixels() * pitch(); }
};

/// What one kernel reads and writes.
struct Wiring {
  Maps source;
  Maps target;
  Maps source_gradient;
  Maps target_gradient;
  bool adds_to_target = false;  ///< the first kernel to write a buffer overwrites it
  bool adds_to_source_gradient = false;
};

/// One run over a batch. Lanes past the last image repeat it, and their gradients are zero.
struct Pass {
  Batch batch;
  int images = 0;
  int groups = 0;
  const float* weights = nullptr;
  float* gradient = nullptr;  ///< kernels add to it
  float* scratch = nullptr;
};

/// One step of a plan, built for one SIMD target. Nothing is allocated once it exists.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// The vectors of Pass::scratch that it uses.
  [[nodiscard]] virtual std::ptrdiff_t scratch_size() const { return 0; }
  /// Rearranges new weights for the passes that follow.
  virtual void prepare(const Pass& /*pass*/) {}
  virtual void forward(const Pass& pass) = 0;
  virtual void backward(const Pass& /*pass*/) {}
};

inline constexpr int kLargestShrink = 16;

struct KernelSpec {
  const Graph& graph;
  const WeightLayout& layout;
  ExecutorOptions options;
  Wiring wiring;
  const Node& node;  ///< the target of its edge, if it has one
  const Edge* edge;  ///< null for a node's own kernel
  bool pools;        ///< whether a 2x2 max pooling follows the convolution, whose own maps are then never stored
  int shrink;        ///< the side of the squares that an input kernel averages
  std::span<const KernelSpec> siblings{};  ///< more edges from the same source, for the same kernel to run

  /// The most image groups in a pass.
  [[nodiscard]] std::ptrdiff_t groups() const { return divide_up(options.capacity, lanes()); }
  [[nodiscard]] const Convolution& convolution() const { return std::get<Convolution>(edge->operation); }
  [[nodiscard]] std::int64_t filter_offset() const { return layout.offset(WeightKind::filter, edge->weights); }
};

using KernelPtr = std::unique_ptr<Kernel>;

// Each picks its code for the processor when it is called, so that a pass dispatches nothing.
KernelPtr input_kernel(const KernelSpec& spec);
KernelPtr node_kernel(const KernelSpec& spec);
KernelPtr pooling_kernel(const KernelSpec& spec);
KernelPtr identity_kernel(const KernelSpec& spec);
/// One channel at each end, stride 1, and no padding or full padding along x: EXACT's edges.
KernelPtr map_convolution_kernel(const KernelSpec& spec);
/// The same, unpadded and to a single pixel. It takes siblings.
KernelPtr map_product_kernel(const KernelSpec& spec);
/// Unpadded and to a single pixel, from one channel or one pixel.
KernelPtr dense_kernel(const KernelSpec& spec);
/// 3x3, stride 1, one group.
KernelPtr winograd_kernel(const KernelSpec& spec);
/// 3x3 or 5x5, stride 1, "same" padding, a group for each channel.
KernelPtr depthwise_kernel(const KernelSpec& spec);
/// Any convolution.
KernelPtr patch_convolution_kernel(const KernelSpec& spec);

}  // namespace evoconv::cpu
