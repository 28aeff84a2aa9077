#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/winograd_filter.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/winograd_filter-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE::winograd {
namespace {

constexpr int kArea = kTaps * kTaps;
/// In floats: about a second-level cache.
constexpr Index kLargeFilter = 1 << 18;

PlaceOf filter_places(Index inputs, bool is_transposed) {
  return
      [=](Index row, Index column) { return kArea * (is_transposed ? column * inputs + row : row * inputs + column); };
}

/// Each lane gets the points of the taps at one place.
HWY_NOINLINE HWY_FLATTEN void transform_taps(const float* filter, const int* places, Vec* points) {
  static constexpr float kZeros[kArea] = {};
  HWY_ALIGN float taps[kArea][kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    const float* own = places[lane] == kNowhere ? kZeros : filter + places[lane];
    EVOCONV_UNROLL
    for (int tap = 0; tap < kArea; ++tap) taps[tap][lane] = own[tap];
  }
  transform_square<kTaps, kPoints, from_filter>([&](int y, int x) { return hn::Load(kFloats, taps[y * kTaps + x]); },
                                                [&](int y, int x, Vec value) { points[y * kPoints + x] = value; });
}

}  // namespace

template <class Format>
Filter<Format>::Filter(Index outputs, Index inputs, bool is_transposed)
    : is_large_(kPlanes * outputs * inputs / Format::kTerms > kLargeFilter),
      weights_(kPlanes, is_transposed ? inputs : outputs, is_transposed ? outputs : inputs, is_large_ ? 1 : kSmallRows,
               filter_places(inputs, is_transposed)) {
  const Index rows = is_transposed ? inputs : outputs;
  for_each_range(rows, is_large_ ? rows : kSmallRows, [&](Range block) { blocks_.push_back(block); });
}

template <class Format>
void Filter<Format>::set(const float* filter) {
  weights_.set([&](const int* places, const auto& store) {
    Vec points[Format::kTerms][kPlanes];
    for (int term = 0; term < Format::kTerms; ++term) transform_taps(filter, places + term * kLanes, points[term]);
    for (int plane = 0; plane < kPlanes; ++plane) store(plane, points[0][plane], points[Format::kTerms - 1][plane]);
  });
}

template <class Format>
void Filter<Format>::multiply(Range block, Points in, Index columns, Vec* out) const {
  if (is_large_) {
    for (Index plane = 0; plane < kPlanes; ++plane) {
      HWY_NAMESPACE::multiply<Format>(weights_.matrix(plane), operand(in.plane(plane)),
                                      {floats(out + plane), kChannelPitch * kLanes, column_pitch() * kLanes}, columns,
                                      false);
    }
    return;
  }
  with_constant<kSmallWidth>(columns, [&](auto column_count) {
    with_constant<kSmallRows>(block.count,
                              [&](auto rows) { multiply_small<rows, column_count>(block.first, in, out); });
  });
}

template <class Format>
template <int kRows, int kColumns>
HWY_NOINLINE void Filter<Format>::multiply_small(Index first_row, Points in, Vec* out) const {
  const float* weights = weights_.at(0, first_row);
  const Index depth = weights_.depth();
  const Index pitch = weights_.plane_pitch();
  for (Index plane = 0; plane < kPlanes; ++plane) {
    multiply_block<Format, kRows, kColumns>(
        {weights + plane * pitch, 1, kRows, depth, kRows}, operand(in.plane(plane)),
        {floats(out + plane), kChannelPitch * kLanes, kSmallRows * kChannelPitch * kLanes}, false);
  }
}

template <class Format>
FilterGradient<Format>::FilterGradient(Index outputs, Index inputs)
    : sums_(kPlanes / Format::kTerms, outputs, inputs, filter_places(inputs, false)) {}

template <class Format>
void FilterGradient<Format>::add(Points change, Points in, Index columns, bool adds) {
  for (Index plane = 0; plane < kPlanes / Format::kTerms; ++plane) {
    sums_.add(plane, change.plane(plane), in.plane(plane), columns, adds);
  }
}

template <class Format>
void FilterGradient<Format>::add_to(float* gradient) const {
  sums_.for_each_vector([&](const int* places, const auto& read) HWY_FLATTEN {
    HWY_ALIGN float taps[kArea][kLanes];
    transform_square<kPoints, kTaps, to_filter>(
        [&](int y, int x) { return read((y * kPoints + x) / Format::kTerms, x % Format::kTerms); },
        [&](int y, int x, Vec value) { hn::Store(value, kFloats, taps[y * kTaps + x]); });
    for (int lane = 0; lane < kLanes; ++lane) {
      if (places[lane] == kNowhere) continue;
      for (int tap = 0; tap < kArea; ++tap) gradient[places[lane] + tap] += taps[tap][lane];
    }
  });
}

template class Filter<Fp32>;
template class FilterGradient<Fp32>;
#if HWY_TARGET == HWY_AVX3
template class Filter<Bf16>;
template class FilterGradient<Bf16>;
#endif

}  // namespace evoconv::cpu::HWY_NAMESPACE::winograd
HWY_AFTER_NAMESPACE();
