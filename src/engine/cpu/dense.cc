// A dense layer whose input lies in the order of its filter. The weights are used, and their gradient is summed, where
// they are: a layer this large has too few columns to repay rearranging them.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/dense.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

class Dense final : public Kernel {
 public:
  explicit Dense(const KernelSpec& spec)
      : wiring_(spec.wiring),
        offset_(spec.filter_offset()),
        inputs_(wiring_.source.shape.size()),
        outputs_(wiring_.target.shape.channels),
        most_groups_(spec.groups()) {}

  [[nodiscard]] Index scratch_size() const override { return (outputs_ + kPanel * kLanes) * most_groups_ + outputs_; }

  void forward(const Pass& pass) override {
    multiply<Fp32>({pass.weights + offset_, inputs_, outputs_, inputs_}, by_group(wiring_.source),
                   by_group(wiring_.target), pass.groups, wiring_.adds_to_target);
  }

  void backward(const Pass& pass) override {
    add_gradient(pass);
    if (wiring_.source_gradient.data == nullptr) return;
    multiply<Fp32>({pass.weights + offset_, 1, inputs_, outputs_, inputs_}, by_group(wiring_.target_gradient),
                   by_group(wiring_.source_gradient), pass.groups, wiring_.adds_to_source_gradient);
  }

 private:
  /// Vectors of inputs that are transposed at a time, and stay in the nearest cache.
  static constexpr Index kPanel = kProductColumns;

  /// With the inputs in the lanes and the images along the sum, no lanes have to be added up.
  void add_gradient(const Pass& pass) const {
    Vec* changes = vectors(pass.scratch);
    Vec* panel = changes + outputs_ * most_groups_;
    Vec* rest = panel + kPanel * kLanes * most_groups_;
    for (Index group = 0; group < pass.groups; ++group) {
      for (Index row = 0; row < outputs_; ++row)
        changes[row * pass.groups + group] = pixel(wiring_.target_gradient, group)[row];
    }
    const WeightMatrix by_image{floats(changes), pass.groups * kLanes, outputs_, pass.images};
    const Operand transposed{floats(panel), kPanel * kLanes, kLanes};
    float* gradient = pass.gradient + offset_;
    const Index whole = inputs_ / kLanes;
    for (Index first = 0; first < whole; first += kPanel) {
      const Index width = std::min(kPanel, whole - first);
      for (Index i = 0; i < width; ++i) transpose_inputs(pass.groups, (first + i) * kLanes, panel + i);
      multiply<Fp32>(by_image, transposed, {gradient + first * kLanes, inputs_, kLanes}, width, true);
    }
    if (whole * kLanes == inputs_) return;
    transpose_inputs(pass.groups, whole * kLanes, panel);
    multiply<Fp32>(by_image, transposed, {floats(rest), kLanes, kLanes}, 1, false);
    for (Index row = 0; row < outputs_; ++row) {
      for (Index i = whole * kLanes; i < inputs_; ++i) gradient[row * inputs_ + i] += floats(rest + row)[i % kLanes];
    }
  }

  /// A vector of inputs from `first` on, for each image. The last input stands in for missing ones.
  HWY_INLINE void transpose_inputs(Index groups, Index first, Vec* out) const {
    for (Index group = 0; group < groups; ++group) {
      const Vec* in = pixel(wiring_.source, group);
      Vec rows[kLanes];
      EVOCONV_UNROLL
      for (int i = 0; i < kLanes; ++i) rows[i] = in[std::min(first + i, inputs_ - 1)];
      transpose(rows);
      EVOCONV_UNROLL
      for (int i = 0; i < kLanes; ++i) out[(group * kLanes + i) * kPanel] = rows[i];
    }
  }

  Wiring wiring_;
  Index offset_;
  Index inputs_;
  Index outputs_;
  Index most_groups_;
};

KernelPtr make_dense(const KernelSpec& spec) { return std::make_unique<Dense>(spec); }

}  // namespace
}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace evoconv::cpu {
EVOCONV_EXPORT_KERNEL(dense)
}  // namespace evoconv::cpu
#endif
