// Convolutions between single maps, with filters of any size.
//
// Along x, one end of the edge is wide and the other narrow, and wide[i + t] meets narrow[i] through tap t. Summing
// those products into the narrow row or into the taps is a correlation; summing them into the wide row is a scatter.
// The three passes of an edge, shrinking or growing, are those two kernels, and neither ever multiplies padding.
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/map_convolution.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

constexpr int kBlock = kManyRegisters ? 16 : 8;
constexpr int kTaps = 4;

/// Rows of a map, each paired with a row of taps.
template <class Tap>
struct Rows {
  const Vec* values;
  Index value_step;
  const Tap* taps;
  Index tap_step;
  Index count;
};

/// Independent sums for each output, enough to hide the latency of a multiply-add.
constexpr int chains(int outputs) { return outputs >= 8 ? 1 : std::min(kTaps, (kManyRegisters ? 14 : 10) / outputs); }

/// sums[i] += taps[t] * values[i + t]. A value is loaded once for all the taps that it meets.
template <int kOutputs, int kWidth, class Tap>
HWY_INLINE void correlate_taps(Vec (&sums)[chains(kOutputs)][kOutputs], Rows<Tap> rows, Index first_tap) {
  const Vec* values = rows.values + first_tap;
  const Tap* taps = rows.taps + first_tap;
  for (Index row = 0; row < rows.count; ++row) {
    Vec factors[kWidth];
    EVOCONV_UNROLL
    for (int t = 0; t < kWidth; ++t) factors[t] = splat(taps[row * rows.tap_step + t]);
    EVOCONV_UNROLL
    for (int j = 0; j < kOutputs + kWidth - 1; ++j) {
      const Vec value = in_register(values[row * rows.value_step + j]);
      EVOCONV_UNROLL
      for (int t = 0; t < kWidth; ++t) {
        if (j - t < 0 || j - t >= kOutputs) continue;
        Vec& sum = sums[t % chains(kOutputs)][j - t];
        sum = hn::MulAdd(factors[t], value, sum);
      }
    }
  }
}

template <int kOutputs, class Tap>
HWY_INLINE void correlate(Vec (&sums)[chains(kOutputs)][kOutputs], Rows<Tap> rows, Index taps) {
  Index t = 0;
  // A lone last tap would load a value for each product, so five taps go as three and two.
  for (; taps - t >= kTaps && taps - t != kTaps + 1; t += kTaps) correlate_taps<kOutputs, kTaps>(sums, rows, t);
  if (taps - t >= 3) {
    correlate_taps<kOutputs, 3>(sums, rows, t);
    t += 3;
  }
  if (taps - t == 2) correlate_taps<kOutputs, 2>(sums, rows, t);
  if (taps - t == 1) correlate_taps<kOutputs, 1>(sums, rows, t);
}

template <int kChains, int kOutputs>
HWY_INLINE void clear_chains(Vec (&sums)[kChains][kOutputs]) {
  EVOCONV_UNROLL
  for (int i = 0; i < kOutputs; ++i) {
    EVOCONV_UNROLL
    for (int chain = 0; chain < kChains; ++chain) sums[chain][i] = zero();
  }
}

template <int kChains, int kOutputs>
HWY_INLINE void join_chains(Vec (&sums)[kChains][kOutputs]) {
  EVOCONV_UNROLL
  for (int i = 0; i < kOutputs; ++i) {
    EVOCONV_UNROLL
    for (int chain = 1; chain < kChains; ++chain) sums[0][i] += sums[chain][i];
  }
}

/// out[i + t] += taps[t] * values[i].
template <int kInputs, int kWidth>
HWY_INLINE void scatter_taps(Vec* out, Rows<float> rows, Index first_tap) {
  Vec sums[kInputs + kWidth - 1];
  EVOCONV_UNROLL
  for (int j = 0; j < kInputs + kWidth - 1; ++j) sums[j] = zero();
  for (Index row = 0; row < rows.count; ++row) {
    Vec factors[kWidth];
    EVOCONV_UNROLL
    for (int t = 0; t < kWidth; ++t) factors[t] = splat(rows.taps[row * rows.tap_step + first_tap + t]);
    EVOCONV_UNROLL
    for (int i = 0; i < kInputs; ++i) {
      const Vec value = in_register(rows.values[row * rows.value_step + i]);
      EVOCONV_UNROLL
      for (int t = 0; t < kWidth; ++t) sums[i + t] = hn::MulAdd(factors[t], value, sums[i + t]);
    }
  }
  EVOCONV_UNROLL
  for (int j = 0; j < kInputs + kWidth - 1; ++j) out[first_tap + j] += sums[j];
}

/// One image group's maps at the two ends of a pass, and how their rows pair: through filter row k, row r of `out`
/// meets row r + direction * (k - padding) of `in`.
struct Sweep {
  const Vec* in;
  Shape in_shape;
  Vec* out;
  Shape out_shape;
  const float* filter;
  Extent kernel;
  Index padding;
  Index direction;
  bool adds;

  [[nodiscard]] HWY_INLINE Rows<float> rows_for(Index row, Index x) const {
    const Index first = std::max<Index>(0, direction > 0 ? padding - row : row + padding - in_shape.height + 1);
    const Index end = std::min<Index>(kernel.y, direction > 0 ? in_shape.height + padding - row : row + padding + 1);
    return {in + (row + direction * (first - padding)) * in_shape.width + x, direction * in_shape.width,
            filter + first * kernel.x, kernel.x, end - first};
  }
};

template <int kOutputs>
HWY_NOINLINE void narrow_block(Sweep sweep, Index x) {
  for (Index row = 0; row < sweep.out_shape.height; ++row) {
    Vec sums[chains(kOutputs)][kOutputs];
    clear_chains(sums);
    correlate<kOutputs>(sums, sweep.rows_for(row, x), sweep.kernel.x);
    join_chains(sums);
    Vec* out = sweep.out + row * sweep.out_shape.width + x;
    if (sweep.adds) {
      EVOCONV_UNROLL
      for (int i = 0; i < kOutputs; ++i) sums[0][i] += out[i];
    }
    EVOCONV_UNROLL
    for (int i = 0; i < kOutputs; ++i) out[i] = sums[0][i];
  }
}

template <int kInputs>
HWY_NOINLINE void widen_block(Sweep sweep, Index x) {
  for (Index row = 0; row < sweep.out_shape.height; ++row) {
    const Rows<float> rows = sweep.rows_for(row, x);
    Vec* out = sweep.out + row * sweep.out_shape.width + x;
    if (x == 0 && !sweep.adds) clear(out, sweep.out_shape.width);
    Index t = 0;
    for (; t + kTaps <= sweep.kernel.x; t += kTaps) scatter_taps<kInputs, kTaps>(out, rows, t);
    if (sweep.kernel.x - t == 3) scatter_taps<kInputs, 3>(out, rows, t);
    if (sweep.kernel.x - t == 2) scatter_taps<kInputs, 2>(out, rows, t);
    if (sweep.kernel.x - t == 1) scatter_taps<kInputs, 1>(out, rows, t);
  }
}

class MapConvolution final : public Kernel {
 public:
  explicit MapConvolution(const KernelSpec& spec)
      : wiring_(spec.wiring),
        conv_(spec.convolution()),
        offset_(spec.filter_offset()),
        grows_(conv_.padding.x > 0),
        filter_(conv_.kernel.area()),
        gradient_(conv_.kernel.area() + kLanes) {}

  void prepare(const Pass& pass) override {
    for_each_tap([&](Index ours, Index theirs) { filter_[ours] = pass.weights[theirs]; });
  }

  void forward(const Pass& pass) override { convolve(pass, wiring_.source, wiring_.target, 1, wiring_.adds_to_target); }

  void backward(const Pass& pass) override {
    std::ranges::fill(gradient_, 0.0F);
    for (Index first = 0; first < pass.groups; first += kGroupsTogether) {
      const Index end = std::min<Index>(first + kGroupsTogether, pass.groups);
      for_each_block<kBlock>(conv_.kernel.x, [&](auto size, Index x) { filter_gradient_block<size>(first, end, x); });
    }
    for_each_tap([&](Index ours, Index theirs) { pass.gradient[theirs] += gradient_[ours]; });
    if (wiring_.source_gradient.data != nullptr) {
      convolve(pass, wiring_.target_gradient, wiring_.source_gradient, -1, wiring_.adds_to_source_gradient);
    }
  }

 private:
  /// The filter's gradient is summed over this many image groups in registers before its lanes are added up.
  static constexpr Index kGroupsTogether = 4;

  /// A growing edge meets its taps in reverse order.
  template <class Visit>
  HWY_INLINE void for_each_tap(const Visit& visit) const {
    const Index width = conv_.kernel.x;
    for (Index row = 0; row < conv_.kernel.area(); row += width) {
      for (Index x = 0; x < width; ++x) visit(row + x, offset_ + row + (grows_ ? width - 1 - x : x));
    }
  }

  void convolve(const Pass& pass, const Maps& in, const Maps& out, Index direction, bool adds) const {
    for (Index group = 0; group < pass.groups; ++group) {
      const Sweep sweep{pixel(in, group), in.shape,        pixel(out, group), out.shape, filter_.data(),
                        conv_.kernel,     conv_.padding.y, direction,         adds};
      if (out.shape.width <= in.shape.width) {
        for_each_block<kBlock>(out.shape.width, [&](auto size, Index x) { narrow_block<size>(sweep, x); });
      } else {
        for_each_block<kBlock>(in.shape.width, [&](auto size, Index x) { widen_block<size>(sweep, x); });
      }
    }
  }

  template <int kOutputs>
  HWY_NOINLINE void filter_gradient_block(Index first_group, Index end_group, Index x) {
    const Maps source = wiring_.source;
    const Maps change = wiring_.target_gradient;
    const Index wide = std::max(source.shape.width, change.shape.width);
    const Index narrow = std::min(source.shape.width, change.shape.width);
    for (Index k = 0; k < conv_.kernel.y; ++k) {
      const Index shift = k - conv_.padding.y;
      const Index first = std::max<Index>(0, -shift);
      const Index count = std::min<Index>(change.shape.height, source.shape.height - shift) - first;
      Vec sums[chains(kOutputs)][kOutputs];
      clear_chains(sums);
      for (Index group = first_group; group < end_group; ++group) {
        const Vec* in = pixel(source, group, first + shift);
        const Vec* out = pixel(change, group, first);
        correlate<kOutputs>(sums, Rows<Vec>{(grows_ ? out : in) + x, wide, grows_ ? in : out, narrow, count}, narrow);
      }
      join_chains(sums);
      add_lane_sums<kOutputs>(sums[0], &gradient_[k * conv_.kernel.x + x]);
    }
  }

  Wiring wiring_;
  Convolution conv_;
  Index offset_;
  bool grows_;
  std::vector<float> filter_;
  std::vector<float> gradient_;
};

KernelPtr make_map_convolution(const KernelSpec& spec) { return std::make_unique<MapConvolution>(spec); }

}  // namespace
}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace evoconv::cpu {
EVOCONV_EXPORT_KERNEL(map_convolution)
}  // namespace evoconv::cpu
#endif
