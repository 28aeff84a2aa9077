// What all kernels share. Highway includes this once for each SIMD target.
#if defined(EVOCONV_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EVOCONV_SIMD_INL_H
#undef EVOCONV_SIMD_INL_H
#else
#define EVOCONV_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "base/arithmetic.h"
#include "engine/cpu/aligned_floats.h"
#include "engine/cpu/kernel.h"

#ifndef EVOCONV_UNROLL
// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define EVOCONV_UNROLL _Pragma("GCC unroll 36")

// Defines a kernel factory of kernel.h as a dispatch to `make_<name>` of the best target.
#define EVOCONV_EXPORT_KERNEL(name) \
  HWY_EXPORT(make_##name);          \
  KernelPtr name##_kernel(const KernelSpec& spec) { return HWY_DYNAMIC_DISPATCH(make_##name)(spec); }
#endif

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Index = std::ptrdiff_t;
using FloatTag = hn::CappedTag<float, 16>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Vec = hn::Vec<FloatTag>;
using IntVec = hn::Vec<IntTag>;
using Mask = decltype(Vec() < Vec());

constexpr FloatTag kFloats;
constexpr IntTag kInts;
constexpr int kLanes = hn::MaxLanes(kFloats);
/// 32 vector registers rather than 16.
constexpr bool kManyRegisters = kLanes == 16 || HWY_ARCH_ARM_A64;

HWY_INLINE Vec zero() { return hn::Zero(kFloats); }
HWY_INLINE Vec splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vec splat(Vec value) { return value; }
HWY_INLINE float sum_of_lanes(Vec value) { return hn::GetLane(hn::SumOfLanes(kFloats, value)); }

/// Keeps the compiler from loading the value again for each multiply-add that uses it.
HWY_INLINE Vec in_register(Vec value) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm("" : "+v"(value.raw));
#endif
  return value;
}

/// Keeps the compiler from working out all of an unrolled loop's addresses beforehand, for which registers are too few.
template <class Element>
HWY_INLINE Element* opaque(Element* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

HWY_INLINE Vec* vectors(float* data) { return reinterpret_cast<Vec*>(data); }
HWY_INLINE float* floats(Vec* data) { return reinterpret_cast<float*>(data); }
HWY_INLINE const float* floats(const Vec* data) { return reinterpret_cast<const float*>(data); }

/// Starts loading what lies `ahead` places on, which need not exist. A batch's maps outgrow the caches, and kernels
/// read them in more and shorter runs than processors follow unaided.
template <class Element>
HWY_INLINE void prefetch(const Element* at, Index ahead) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic past the end would be undefined
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(at) + ahead * sizeof(Element)), 0,
                     2);
}

/// A matrix of vectors whose columns are contiguous, as a pixel's channels are.
struct Columns {
  Vec* first;
  Index pitch;

  [[nodiscard]] HWY_INLINE Vec* column(Index index) const { return first + index * pitch; }
  [[nodiscard]] HWY_INLINE Columns from_row(Index row) const { return {first + row, pitch}; }
};

/// The first channel of a pixel.
HWY_INLINE Vec* pixel(const Maps& maps, Index group, Index y = 0, Index x = 0) {
  return vectors(maps.data) + ((group * maps.shape.height + y) * maps.shape.width + x) * maps.pitch();
}

HWY_INLINE void clear(Vec* first, Index count) {
  for (Index i = 0; i < count; ++i) first[i] = zero();
}

HWY_INLINE void clear_group(const Maps& maps, Index group) { clear(pixel(maps, group), maps.group_size()); }

// The even or the odd lanes of `low`, then those of `high`. Code that runs on a single lane never asks for them.
#if HWY_TARGET == HWY_SCALAR
HWY_INLINE Vec even_lanes(Vec /*high*/, Vec low) { return low; }
HWY_INLINE Vec odd_lanes(Vec high, Vec /*low*/) { return high; }
#else
HWY_INLINE Vec even_lanes(Vec high, Vec low) { return hn::ConcatEven(kFloats, high, low); }
HWY_INLINE Vec odd_lanes(Vec high, Vec low) { return hn::ConcatOdd(kFloats, high, low); }
#endif

/// Each round moves one bit of an element's index from the lane to the vector.
HWY_INLINE void transpose(Vec (&rows)[kLanes]) {
  EVOCONV_UNROLL
  for (int round = 1; round < kLanes; round *= 2) {
    Vec mixed[kLanes];
    EVOCONV_UNROLL
    for (int i = 0; i < kLanes / 2; ++i) {
      mixed[i] = even_lanes(rows[2 * i + 1], rows[2 * i]);
      mixed[i + kLanes / 2] = odd_lanes(rows[2 * i + 1], rows[2 * i]);
    }
    EVOCONV_UNROLL
    for (int i = 0; i < kLanes; ++i) rows[i] = mixed[i];
  }
}

/// The sums of each kSpan neighbouring lanes of kCount vectors, in order. That takes three instructions a vector.
template <int kCount, int kSpan>
HWY_INLINE Vec sums_by_vector(const Vec* values) {
  if constexpr (kCount <= 0) {
    return zero();
  } else if constexpr (kSpan == 1) {
    return values[0];
  } else {
    constexpr int kHalf = kSpan / 2;
    constexpr int kHigh = std::min(kCount - kHalf, kHalf);
    const Vec high = sums_by_vector<kHigh, kHalf>(kHigh > 0 ? values + kHalf : values);
    const Vec low = sums_by_vector<std::min(kCount, kHalf), kHalf>(values);
    return even_lanes(high, low) + odd_lanes(high, low);
  }
}

/// totals[i * kParts + p] (+)= the sum of the lanes in part p of values[i]. It touches `totals` up to the next whole
/// vector.
template <int kCount, int kParts = 1>
HWY_INLINE void add_lane_sums(const Vec* values, float* totals, bool adds = true) {
  constexpr int kSpan = kLanes / kParts;
  const Vec sums = sums_by_vector<std::min(kCount, kSpan), kSpan>(values);
  hn::StoreU(adds ? hn::LoadU(kFloats, totals) + sums : sums, kFloats, totals);
  if constexpr (kCount > kSpan) add_lane_sums<kCount - kSpan, kParts>(values + kSpan, totals + kLanes, adds);
}

template <int kValue>
using Constant = std::integral_constant<int, kValue>;

/// Calls `body(Constant<size>())`, for a size from 1 to kMost.
template <int kMost, class Body>
HWY_INLINE void with_constant(Index size, const Body& body) {
  if (size == kMost) {
    body(Constant<kMost>());
  } else if constexpr (kMost > 1) {
    with_constant<kMost - 1>(size, body);
  }
}

struct Range {
  Index first;
  Index count;

  [[nodiscard]] Index end() const { return first + count; }
};

/// Cuts `count` into the fewest ranges of at most `most`, evenly, and calls `body(range)` for each.
template <class Body>
HWY_INLINE void for_each_range(Index count, Index most, const Body& body) {
  const Index ranges = divide_up(count, most);
  const Index small = ranges > 0 ? count / ranges : 0;
  const Index large_end = (count - small * ranges) * (small + 1);
  for (Range range{0, 0}; range.end() < count;) {
    range = {range.end(), range.end() < large_end ? small + 1 : small};
    body(range);
  }
}

/// The same, calling `body(Constant<size>(), start)`.
template <int kMost, class Body>
HWY_INLINE void for_each_block(Index count, const Body& body) {
  for_each_range(count, kMost, [&](Range range) {
    with_constant<kMost>(range.count, [&](auto constant) { body(constant, range.first); });
  });
}

}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
