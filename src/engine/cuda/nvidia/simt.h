// A warp as the kernels see it, on a GPU: each thread holds one lane.
#pragma once

#include <array>
#include <cstdint>

#include "engine/cuda/feed.h"

#define EVOCONV_DEVICE __device__ __forceinline__
#define EVOCONV_UNROLL _Pragma("unroll")
#define EVOCONV_ROLLED _Pragma("unroll 1")

namespace evoconv::cuda::kernels {

using Eight = std::array<float, 8>;

inline constexpr unsigned kAllLanes = 0xffffffffU;

template <class T>
struct PerLane {
  T own;

  EVOCONV_DEVICE T& operator[](int /*lane*/) { return own; }
  EVOCONV_DEVICE const T& operator[](int /*lane*/) const { return own; }
};

/// A range of one number. The compiler removes a loop over it.
struct Only {
  int number;
  bool is_ahead = true;

  EVOCONV_DEVICE Only begin() const { return *this; }
  EVOCONV_DEVICE Only end() const { return *this; }
  EVOCONV_DEVICE bool operator!=(const Only& /*end*/) const { return is_ahead; }
  EVOCONV_DEVICE void operator++() { is_ahead = false; }
  EVOCONV_DEVICE int operator*() const { return number; }
};

/// Blocks have one dimension, and whole warps.
EVOCONV_DEVICE Only lanes() { return {static_cast<int>(threadIdx.x % kLanes)}; }

/// Tells the compiler where a pointer leads. It can then see which values all lanes share, and keep them once.
template <class T>
EVOCONV_DEVICE T* global(T* pointer) {
  std::size_t address;
  asm("cvta.to.global.u64 %0, %1;" : "=l"(address) : "l"(pointer));  // the intrinsic would cancel against the next
  return static_cast<T*>(__cvta_global_to_generic(address));
}

EVOCONV_DEVICE float from_bits(std::uint32_t bits) { return __uint_as_float(bits); }

/// Rounds to the nearest bf16, and puts the first in the low half.
EVOCONV_DEVICE std::uint32_t pack_pair(float first, float second) {
  std::uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

EVOCONV_DEVICE void sync_warp() { __syncwarp(); }

EVOCONV_DEVICE PerLane<std::uint32_t> shuffle(const PerLane<std::uint32_t>& values, const PerLane<int>& from) {
  return {__shfl_sync(kAllLanes, values.own, from.own)};
}

/// The same in every lane.
EVOCONV_DEVICE float warp_sum(PerLane<float> terms) {
  EVOCONV_UNROLL
  for (int distance = kLanes / 2; distance > 0; distance /= 2)
    terms.own += __shfl_xor_sync(kAllLanes, terms.own, distance);
  return terms.own;
}

/// Of an 8x8 square in which a lane holds row lane / 4, column lane % 4 * 2 and the next.
EVOCONV_DEVICE PerLane<std::uint32_t> transpose(PerLane<std::uint32_t> square) {
  PerLane<std::uint32_t> result;
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(result.own) : "r"(square.own));
  return result;
}

/// Adds a 16x16 tile times two 8x8 squares, one above the other, to the left or right side of a tile of sums.
template <int side>
EVOCONV_DEVICE void multiply_add(PerLane<Eight>& sums, const PerLane<Octet>& left, const PerLane<std::uint32_t>& upper,
                                 const PerLane<std::uint32_t>& lower) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums.own[4 * side]), "+f"(sums.own[4 * side + 1]), "+f"(sums.own[4 * side + 2]),
        "+f"(sums.own[4 * side + 3])
      : "r"(left.own.pairs[0]), "r"(left.own.pairs[1]), "r"(left.own.pairs[2]), "r"(left.own.pairs[3]), "r"(upper.own),
        "r"(lower.own));
}

}  // namespace evoconv::cuda::kernels
