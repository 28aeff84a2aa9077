// Arithmetic on the eight values that a lane holds.
//
// The kernels are written for a whole warp. What differs between its lanes is a PerLane, and is touched in loops over
// lanes(), which a GPU runs as one pass in each thread. Shuffles and matrix products stand outside those loops, so all
// lanes reach them. The includer first includes a simt.h that defines these: nvidia/ has one, and the tests another.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "engine/cuda/feed.h"

namespace evoconv::cuda::kernels {

EVOCONV_DEVICE Octet pack(const Eight& values) {
  Octet octet;
  EVOCONV_UNROLL
  for (int i = 0; i < 4; ++i) octet.pairs[i] = pack_pair(values[2 * i], values[2 * i + 1]);
  return octet;
}

EVOCONV_DEVICE Eight unpack(const Octet octet) {
  Eight values;
  EVOCONV_UNROLL
  for (int i = 0; i < 4; ++i) {
    values[2 * i] = from_bits(octet.pairs[i] << 16U);
    values[2 * i + 1] = from_bits(octet.pairs[i] & 0xffff0000U);
  }
  return values;
}

/// Calls `visit` with 0 to 7, unrolled so that the values stay in registers.
template <class Visit>
EVOCONV_DEVICE void for_eight(Visit visit) {
  EVOCONV_UNROLL
  for (int i = 0; i < 8; ++i) visit(i);
}

/// Where value i of a lane stands in a 16x16 tile of the tensor cores, whose rows are usually images.
EVOCONV_DEVICE int column_of(int lane, int i) { return lane % 4 * 2 + (i & 1) + (i & 4) * 2; }
EVOCONV_DEVICE int image_of(int lane, int i) { return lane / 4 + (i & 2) * 4; }

EVOCONV_DEVICE bool is_below(int value, int end) { return static_cast<unsigned>(value) < static_cast<unsigned>(end); }

/// The sum of `term(0)` to `term(count - 1)`, in an order that is always the same.
template <class Term>
EVOCONV_DEVICE float sum_over(int count, Term term) {
  PerLane<float> sums{};
  for (const int lane : lanes()) {
    for (int i = lane; i < count; i += kLanes) sums[lane] += term(i);
  }
  return warp_sum(sums);
}

EVOCONV_DEVICE void activate(const Activation& activation, Eight& x) {
  const float leak = activation.leak;
  const float cap = activation.cap;
  if (activation.knee == 0) {
    for_eight([&](int i) { x[i] = std::min(x[i] > 0 ? x[i] : leak * x[i], cap); });
    return;
  }
  const float opening = 0.5F / activation.knee;
  for_eight([&](int i) { x[i] = std::min(x[i] * std::min(std::max(0.5F + opening * x[i], leak), 1.0F), cap); });
}

EVOCONV_DEVICE void multiply_by_slope(const Activation& activation, const Eight& x, Eight& change) {
  const float leak = activation.leak;
  const float cap = activation.cap;
  if (activation.knee == 0) {
    for_eight([&](int i) { change[i] *= x[i] >= cap ? 0 : x[i] > 0 ? 1 : leak; });
    return;
  }
  const float opening = 0.5F / activation.knee;
  for_eight([&](int i) {
    const float gate = 0.5F + opening * x[i];
    change[i] *= x[i] >= cap ? 0 : gate <= leak ? leak : gate >= 1 ? 1 : gate + opening * x[i];
  });
}

/// A channel's batch norm in one shard.
struct Channel : Moments {
  float scale = 1;
  float shift = 0;
};

EVOCONV_DEVICE float inverse_deviation(float variance) {
  return 1 / std::sqrt(variance + static_cast<float>(kNormEpsilon));
}

/// Without moments, the running statistics apply.
EVOCONV_DEVICE Channel channel_of(const NodeRule& rule, const float* weights, int channel, const Moments* moments) {
  if (rule.norm == Norm::none) return {};
  return {moments != nullptr
              ? *moments
              : Moments{weights[rule.mean + channel], inverse_deviation(weights[rule.variance + channel])},
          weights[rule.scale + channel], weights[rule.shift + channel]};
}

// In these, `sum` includes the bias, and `channel(i)` is the Channel of value i.

/// What batch norm measures.
EVOCONV_DEVICE Eight norm_input(const NodeRule& rule, Eight sum) {
  if (rule.norm != Norm::before_activation) activate(rule.activation, sum);
  return sum;
}

template <class Channels>
EVOCONV_DEVICE Eight units_of(const NodeRule& rule, const Eight& sum, Channels channel) {
  Eight units = norm_input(rule, sum);
  for_eight([&](int i) { units[i] = (units[i] - channel(i).mean) * channel(i).inverse_deviation; });
  return units;
}

template <class Channels>
EVOCONV_DEVICE Eight scaled(Eight units, Channels channel) {
  for_eight([&](int i) { units[i] = units[i] * channel(i).scale + channel(i).shift; });
  return units;
}

template <class Channels>
EVOCONV_DEVICE Eight value_of(const NodeRule& rule, const Eight& sum, Channels channel) {
  Eight value = scaled(units_of(rule, sum, channel), channel);
  if (rule.norm == Norm::before_activation) activate(rule.activation, value);
  return value;
}

/// Takes the gradient of the node's value back to the norm's output, and returns the normalised values.
template <class Channels>
EVOCONV_DEVICE Eight back_to_norm(const NodeRule& rule, const Eight& sum, Channels channel, Eight& change) {
  const Eight units = units_of(rule, sum, channel);
  if (rule.norm == Norm::before_activation) multiply_by_slope(rule.activation, scaled(units, channel), change);
  return units;
}

/// Takes it all the way back to the sum.
template <class Channels>
EVOCONV_DEVICE void back_to_sum(const NodeRule& rule, const Eight& sum, Channels channel, Eight& change) {
  if (rule.norm != Norm::none) {
    const Eight units = back_to_norm(rule, sum, channel, change);
    for_eight([&](int i) {
      const Channel& own = channel(i);
      change[i] = (change[i] - own.mean_change - units[i] * own.mean_unit_change) * (own.scale * own.inverse_deviation);
    });
  }
  if (rule.norm != Norm::before_activation) multiply_by_slope(rule.activation, sum, change);
}

/// A channel's sum and sum of squares over the `count` values of a shard.
struct Sums {
  float first;
  float second;
  float count;

  [[nodiscard]] EVOCONV_DEVICE float mean() const { return first / count; }
  [[nodiscard]] EVOCONV_DEVICE float variance() const { return std::max(second / count - mean() * mean(), 0.0F); }
  [[nodiscard]] EVOCONV_DEVICE Moments moments() const { return {mean(), inverse_deviation(variance())}; }

  /// The places of the running statistics in the gradient get the mean over the shards.
  EVOCONV_DEVICE void report(const NodeRule& rule, int channel, const Shards& shards, int shard,
                             float* gradient) const {
    const float share = static_cast<float>(shards.size(shard)) / static_cast<float>(shards.batch);
    gradient[rule.mean + channel] += share * mean();
    gradient[rule.variance + channel] += share * variance() * count / std::max(count - 1, 1.0F);
  }

  /// For sums of the gradient behind the norm, and of that times the normalised value.
  EVOCONV_DEVICE void report_change(const NodeRule& rule, int channel, float* gradient) const {
    gradient[rule.shift + channel] += first;
    gradient[rule.scale + channel] += second;
  }
};

}  // namespace evoconv::cuda::kernels
