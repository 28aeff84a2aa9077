// Convolutions that keep the channels apart, a tile of outputs at a time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/depthwise.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

constexpr int kRows = kManyRegisters ? 4 : 2;
constexpr int kColumns = 4;

template <int kSide>
class DepthwiseConvolution final : public Kernel {
 public:
  explicit DepthwiseConvolution(const KernelSpec& spec)
      : wiring_(spec.wiring),
        offset_(spec.filter_offset()),
        channels_(wiring_.source.shape.channels),
        tiles_(tiles_over(wiring_.source.shape, kStep)),
        around_sources_(wiring_.source, spec.groups(), tiles_, kStep, kMargin),
        around_target_changes_(wiring_.target_gradient, spec.groups(), tiles_, kStep, kMargin),
        targets_(wiring_.target, spec.groups(), tiles_, kStep),
        source_changes_(wiring_.source_gradient, spec.groups(), tiles_, kStep) {}

  [[nodiscard]] Index scratch_size() const override { return channels_ * kArea; }

  void forward(const Pass& pass) override {
    for (Index i = 0; i < Index{pass.groups} * tiles_.area(); ++i) {
      convolve<false>(pass, around_sources_[i], targets_[i], wiring_.adds_to_target);
    }
  }

  void backward(const Pass& pass) override {
    Vec* totals = vectors(pass.scratch);
    clear(totals, channels_ * kArea);
    for (Index i = 0; i < Index{pass.groups} * tiles_.area(); ++i) {
      add_tap_changes(around_sources_[i], around_target_changes_[i], totals);
      if (wiring_.source_gradient.data == nullptr) continue;
      convolve<true>(pass, around_target_changes_[i], source_changes_[i], wiring_.adds_to_source_gradient);
    }
    for (Index i = 0; i < channels_ * kArea; ++i) pass.gradient[offset_ + i] += sum_of_lanes(totals[i]);
  }

 private:
  static constexpr int kArea = kSide * kSide;
  static constexpr int kReach = kSide / 2;
  static constexpr Extent kStep{kRows, kColumns};
  static constexpr Extent kMargin{kReach, kReach};
  using Inner = Tile<kRows, kColumns>;
  using Outer = Tile<kRows + kSide - 1, kColumns + kSide - 1>;

  /// Calls `meet(inner row, inner column, filter column, outer value)` for all that one filter row multiplies.
  template <class Meet>
  static HWY_INLINE void for_each_product(const Outer& outer, Index c, int filter_row, const Meet& meet) {
    EVOCONV_UNROLL
    for (int y = 0; y < kRows; ++y) {
      EVOCONV_UNROLL
      for (int x = 0; x < kColumns + kSide - 1; ++x) {
        const Vec value = in_register(outer.at[y + filter_row][x][c]);
        EVOCONV_UNROLL
        for (int tap = 0; tap < kSide; ++tap) {
          if (x - tap >= 0 && x - tap < kColumns) meet(y, x - tap, tap, value);
        }
      }
    }
  }

  /// With the filter turned half way round, this carries the gradient back.
  template <bool kTurned>
  HWY_NOINLINE HWY_FLATTEN void convolve(const Pass& pass, const Outer& in, const Inner& out, bool adds) const {
    const Index channels = channels_;
    const float* filter = pass.weights + offset_;
    for (Index c = 0; c < channels; ++c, filter += kArea) {
      Vec sums[kRows * kColumns];
      EVOCONV_UNROLL
      for (int i = 0; i < kRows * kColumns; ++i) sums[i] = adds ? out.at[i / kColumns][i % kColumns][c] : zero();
      for (int row = 0; row < kSide; ++row) {
        for_each_product(in, c, row, [&](int y, int x, int column, Vec value) {
          const int tap = row * kSide + column;
          Vec& sum = sums[y * kColumns + x];
          sum = hn::MulAdd(splat(filter[kTurned ? kArea - 1 - tap : tap]), value, sum);
        });
      }
      EVOCONV_UNROLL
      for (int i = 0; i < kRows * kColumns; ++i) out.at[i / kColumns][i % kColumns][c] = sums[i];
    }
  }

  HWY_NOINLINE HWY_FLATTEN void add_tap_changes(const Outer& in, const Outer& out, Vec* totals) const {
    const Index channels = channels_;
    for (Index c = 0; c < channels; ++c) {
      Vec changes[kRows * kColumns];
      EVOCONV_UNROLL
      for (int i = 0; i < kRows * kColumns; ++i) changes[i] = out.at[kReach + i / kColumns][kReach + i % kColumns][c];
      for (int row = 0; row < kSide; ++row, totals += kSide) {
        Vec sums[2][kSide];  // two chains hide the latency
        EVOCONV_UNROLL
        for (int tap = 0; tap < kSide; ++tap) {
          sums[0][tap] = totals[tap];
          sums[1][tap] = zero();
        }
        for_each_product(in, c, row, [&](int y, int x, int tap, Vec value) {
          sums[y % 2][tap] = hn::MulAdd(changes[y * kColumns + x], value, sums[y % 2][tap]);
        });
        EVOCONV_UNROLL
        for (int tap = 0; tap < kSide; ++tap) totals[tap] = sums[0][tap] + sums[1][tap];
      }
    }
  }

  Wiring wiring_;
  Index offset_;
  Index channels_;
  Extent tiles_;
  Tiling<kRows + kSide - 1, kColumns + kSide - 1> around_sources_;
  Tiling<kRows + kSide - 1, kColumns + kSide - 1> around_target_changes_;
  Tiling<kRows, kColumns> targets_;
  Tiling<kRows, kColumns> source_changes_;
};

KernelPtr make_depthwise(const KernelSpec& spec) {
  if (spec.convolution().kernel.x == 3) return std::make_unique<DepthwiseConvolution<3>>(spec);
  return std::make_unique<DepthwiseConvolution<5>>(spec);
}

}  // namespace
}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace evoconv::cpu {
EVOCONV_EXPORT_KERNEL(depthwise)
}  // namespace evoconv::cpu
#endif
