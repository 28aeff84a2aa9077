// Edges without filters: pooling and identity.
#include "network/pool_windows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/pooling.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

/// The vectors of one channel in one pool, as offsets into the source maps.
struct Window {
  Index first;
  Index rows;
  Index columns;
  Index row_step;
  Index column_step;

  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) const {
    for (Index y = 0; y < rows; ++y) {
      for (Index x = 0; x < columns; ++x) visit(first + y * row_step + x * column_step);
    }
  }

  [[nodiscard]] HWY_INLINE Vec share() const { return splat(1 / static_cast<float>(rows * columns)); }
};

template <bool kAverages>
class PoolingKernel final : public Kernel {
 public:
  explicit PoolingKernel(const KernelSpec& spec) : wiring_(spec.wiring), windows_(spec.graph, *spec.edge) {
    if (spec.edge->pooling()->scaled) scale_ = spec.layout.offset(WeightKind::pool_scale, spec.edge->weights);
  }

  void forward(const Pass& pass) override {
    windows_.arrange(pass.batch.pooling_seed);
    const Vec factor = scale(pass);
    const Vec* in = pixel(wiring_.source, 0);
    Vec* out = pixel(wiring_.target, 0);
    const bool adds = wiring_.adds_to_target;
    for (Index group = 0; group < pass.groups; ++group) {
      for_each_window(group, [=](const Window& window, Index to) {
        out[to] = hn::MulAdd(pool(in, window), factor, adds ? out[to] : zero());
      });
    }
  }

  void backward(const Pass& pass) override {
    Vec* out = vectors(wiring_.source_gradient.data);
    if (out == nullptr && !scale_) return;
    const Vec factor = scale(pass);
    const Vec* in = pixel(wiring_.source, 0);
    const Vec* changes = pixel(wiring_.target_gradient, 0);
    Vec scale_change = zero();
    for (Index group = 0; group < pass.groups; ++group) {
      if (out != nullptr && !wiring_.adds_to_source_gradient) clear_group(wiring_.source_gradient, group);
      for_each_window(group, [&, in, out, changes](const Window& window, Index to) {
        const Vec pooled = pool(in, window);
        scale_change = hn::MulAdd(pooled, changes[to], scale_change);
        if (out != nullptr) unpool(in, window, pooled, changes[to] * factor, out);
      });
    }
    if (scale_) pass.gradient[*scale_] += sum_of_lanes(scale_change);
  }

 private:
  [[nodiscard]] HWY_INLINE Vec scale(const Pass& pass) const { return splat(scale_ ? pass.weights[*scale_] : 1); }

  static HWY_INLINE Vec pool(const Vec* in, const Window& window) {
    Vec result = kAverages ? zero() : in[window.first];
    window.for_each([&](Index i) { result = kAverages ? result + in[i] : hn::Max(result, in[i]); });
    return kAverages ? result * window.share() : result;
  }

  /// Finding the maximum again costs less than storing where it was. Of equal values, the first gets the gradient.
  static HWY_INLINE void unpool(const Vec* in, const Window& window, Vec pooled, Vec change, Vec* out) {
    if (kAverages) change *= window.share();
    window.for_each([&](Index i) {
      const Vec taken = kAverages ? change : hn::IfThenElseZero(in[i] == pooled, change);
      out[i] += taken;
      if (!kAverages) change -= taken;
    });
  }

  template <class Visit>
  HWY_INLINE void for_each_window(Index group, const Visit& visit) const {
    const Maps source = wiring_.source;
    const Maps target = wiring_.target;
    const Index pitch = source.pitch();
    const Index row_step = pitch * source.shape.width;
    const Index target_pitch = target.pitch();
    Index to = group * target.group_size();
    for (int y = 0; y < target.shape.height; ++y) {
      const PoolWindows::Span rows = windows_.row(y);
      const Index row_start = group * source.group_size() + rows.begin * row_step;
      for (int x = 0; x < target.shape.width; ++x, to += target_pitch) {
        const PoolWindows::Span columns = windows_.column(x);
        Window window{row_start + columns.begin * pitch, rows.end - rows.begin, columns.end - columns.begin, row_step,
                      pitch};
        for (Index c = 0; c < target.shape.channels; ++c, ++window.first) visit(window, to + c);
      }
    }
  }

  Wiring wiring_;
  PoolWindows windows_;
  std::optional<Index> scale_;
};

class IdentityKernel final : public Kernel {
 public:
  explicit IdentityKernel(const KernelSpec& spec) : wiring_(spec.wiring) {}

  void forward(const Pass& pass) override { pass_on(pass, wiring_.source, wiring_.target, wiring_.adds_to_target); }

  void backward(const Pass& pass) override {
    if (wiring_.source_gradient.data == nullptr) return;
    pass_on(pass, wiring_.target_gradient, wiring_.source_gradient, wiring_.adds_to_source_gradient);
  }

 private:
  static void pass_on(const Pass& pass, Maps from, Maps to, bool adds) {
    const Index shared = std::min(from.shape.channels, to.shape.channels);
    for (Index i = 0; i < pass.groups * from.shape.pixels(); ++i) {
      const Vec* in = vectors(from.data) + i * from.pitch();
      Vec* out = vectors(to.data) + i * to.pitch();
      for (Index c = 0; c < shared; ++c) out[c] = adds ? out[c] + in[c] : in[c];
      if (!adds) clear(out + shared, to.shape.channels - shared);
    }
  }

  Wiring wiring_;
};

KernelPtr make_pooling(const KernelSpec& spec) {
  if (spec.edge->pooling()->kind == PoolKind::average) return std::make_unique<PoolingKernel<true>>(spec);
  return std::make_unique<PoolingKernel<false>>(spec);
}

KernelPtr make_identity(const KernelSpec& spec) { return std::make_unique<IdentityKernel>(spec); }

}  // namespace
}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace evoconv::cpu {
EVOCONV_EXPORT_KERNEL(pooling)
EVOCONV_EXPORT_KERNEL(identity)
}  // namespace evoconv::cpu
#endif
