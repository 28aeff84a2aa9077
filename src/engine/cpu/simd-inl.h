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
#include "engine/cpu/plan.h"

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

HWY_INLINE Vec* vectors(float* data) { return reinterpret_cast<Vec*>(data); }
HWY_INLINE float* floats(Vec* data) { return reinterpret_cast<float*>(data); }
HWY_INLINE const float* floats(const Vec* data) { return reinterpret_cast<const float*>(data); }

/// Starts loading the vector `ahead` places on, which need not exist. A batch's maps outgrow the caches, and kernels
/// read them in more and shorter runs than processors follow unaided.
HWY_INLINE void prefetch(const Vec* at, Index ahead) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic past the end would be undefined
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(at) + ahead * sizeof(Vec)), 0, 2);
}

/// The first channel of a pixel.
HWY_INLINE Vec* pixel(const Maps& maps, Index group, Index y = 0, Index x = 0) {
  return vectors(maps.data) + ((group * maps.shape.height + y) * maps.shape.width + x) * maps.pitch();
}

HWY_INLINE void clear(Vec* first, Index count) {
  for (Index i = 0; i < count; ++i) first[i] = zero();
}

HWY_INLINE void clear_group(const Maps& maps, Index group) { clear(pixel(maps, group), maps.group_size()); }

/// The sums of neighbouring lanes: those of `low`, then those of `high`.
HWY_INLINE Vec pair_sums([[maybe_unused]] Vec high, Vec low) {
#if HWY_TARGET == HWY_SCALAR
  return low;
#else
  return hn::ConcatEven(kFloats, high, low) + hn::ConcatOdd(kFloats, high, low);
#endif
}

/// Lane i is the sum of the lanes of values[i], for i below kCount. That takes three instructions a vector.
template <int kCount, int kSpan = kLanes>
HWY_INLINE Vec sums_by_vector(const Vec* values) {
  if constexpr (kCount <= 0) {
    return zero();
  } else if constexpr (kSpan == 1) {
    return values[0];
  } else {
    constexpr int kHalf = kSpan / 2;
    constexpr int kHigh = std::min(kCount - kHalf, kHalf);
    return pair_sums(sums_by_vector<kHigh, kHalf>(kHigh > 0 ? values + kHalf : values),
                     sums_by_vector<std::min(kCount, kHalf), kHalf>(values));
  }
}

/// totals[i] += the sum of the lanes of values[i]. It touches `totals` up to the next whole vector.
template <int kCount>
HWY_INLINE void add_lane_sums(const Vec* values, float* totals) {
  hn::StoreU(hn::LoadU(kFloats, totals) + sums_by_vector<std::min(kCount, kLanes)>(values), kFloats, totals);
  if constexpr (kCount > kLanes) add_lane_sums<kCount - kLanes>(values + kLanes, totals + kLanes);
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

/// Cuts `count` into the fewest blocks of at most kMost, evenly, and calls `body(Constant<size>(), start)` for each.
template <int kMost, class Body>
HWY_INLINE void for_each_block(Index count, const Body& body) {
  const auto blocks = divide_up<Index>(count, kMost);
  const Index small = blocks > 0 ? count / blocks : 0;
  const Index large_end = (count - small * blocks) * (small + 1);
  for (Index start = 0; start < count;) {
    const Index size = start < large_end ? small + 1 : small;
    with_constant<kMost>(size, [&](auto constant) { body(constant, start); });
    start += size;
  }
}

}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
