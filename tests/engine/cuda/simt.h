// A warp as the kernels see it, on the host: one thread holds all 32 lanes, laid out as mma.m16n8k16 and movmatrix
// take them.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "engine/cuda/feed.h"

#define EVOCONV_DEVICE inline
#define EVOCONV_UNROLL
#define EVOCONV_ROLLED

namespace evoconv::cuda::kernels {

using Eight = std::array<float, 8>;

template <class T>
using PerLane = std::array<T, kLanes>;

/// The emulator shuffles it.
inline thread_local std::array<int, kLanes> lane_order{};

inline const std::array<int, kLanes>& lanes() { return lane_order; }

template <class T>
T* global(T* pointer) {
  return pointer;
}

inline float from_bits(std::uint32_t bits) { return std::bit_cast<float>(bits); }

inline std::uint32_t to_bf16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return std::isnan(value) ? 0x7fffU : (bits + 0x7fffU + (bits >> 16U & 1U)) >> 16U;
}

inline std::uint32_t pack_pair(float first, float second) { return to_bf16(first) | to_bf16(second) << 16U; }

inline std::uint32_t half_of(std::uint32_t pair, int half) { return half == 0 ? pair & 0xffffU : pair >> 16U; }

inline void sync_warp() {}

inline PerLane<std::uint32_t> shuffle(const PerLane<std::uint32_t>& values, const PerLane<int>& from) {
  PerLane<std::uint32_t> result;
  for (int lane = 0; lane < kLanes; ++lane) result[lane] = values.at(from[lane]);
  return result;
}

inline float warp_sum(PerLane<float> terms) {
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    for (int lane = 0; lane < distance; ++lane) terms[lane] += terms[lane + distance];
  }
  return terms[0];
}

inline PerLane<std::uint32_t> transpose(const PerLane<std::uint32_t>& square) {
  const auto at = [&](int row, int column) { return half_of(square[4 * row + column / 2], column % 2); };
  PerLane<std::uint32_t> result;
  for (int lane = 0; lane < kLanes; ++lane)
    result[lane] = at(lane % 4 * 2, lane / 4) | at(lane % 4 * 2 + 1, lane / 4) << 16U;
  return result;
}

template <int side>
void multiply_add(PerLane<Eight>& sums, const PerLane<Octet>& left, const PerLane<std::uint32_t>& upper,
                  const PerLane<std::uint32_t>& lower) {
  float a[16][16];
  float b[16][8];
  for (int lane = 0; lane < kLanes; ++lane) {
    const int group = lane / 4;
    for (int half = 0; half < 2; ++half) {
      const int k = lane % 4 * 2 + half;
      for (int i = 0; i < 4; ++i)
        a[group + i % 2 * 8][k + i / 2 * 8] = from_bits(half_of(left[lane].pairs[i], half) << 16U);
      b[k][group] = from_bits(half_of(upper[lane], half) << 16U);
      b[k + 8][group] = from_bits(half_of(lower[lane], half) << 16U);
    }
  }
  for (int row = 0; row < 16; ++row) {
    float c[8] = {};
    for (int k = 0; k < 16; ++k) {
      for (int column = 0; column < 8; ++column) c[column] += a[row][k] * b[k][column];
    }
    for (int column = 0; column < 8; ++column)
      sums[row % 8 * 4 + column / 2][4 * side + row / 8 * 2 + column % 2] += c[column];
  }
}

}  // namespace evoconv::cuda::kernels
