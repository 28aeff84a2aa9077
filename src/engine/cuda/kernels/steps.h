// The ends of a step, for both kinds of program: reading pixels, the loss and the update.
#pragma once

#include <array>
#include <limits>

#include "engine/cuda/kernels/values.h"

namespace evoconv::cuda::kernels {

/// One image of the feed.
class Picture {
 public:
  EVOCONV_DEVICE Picture(const Pixels& pixels, const Feed& feed, int step, int image) : pixels_(pixels) {
    const int place = step * feed.shards.batch + image;
    const Shape& shape = pixels.image;
    bytes_ = pixels.bytes + std::int64_t{feed.indices[place]} * (shape.height * shape.width * shape.channels);
    warp_ = feed.warps != nullptr ? feed.warps + place : nullptr;
  }

  /// The row and the column count from the corner of the padding.
  [[nodiscard]] EVOCONV_DEVICE float at(int channel, int row, int column) const {
    row -= pixels_.padding;
    column -= pixels_.padding;
    if (!is_below(row, pixels_.image.height) || !is_below(column, pixels_.image.width)) return 0;
    const Standard standard = pixels_.standards[channel];
    if (warp_ == nullptr) return byte(channel, row, column) * standard.gain + standard.offset;

    const Warp& warp = *warp_;
    const auto y = static_cast<float>(row);
    const auto x = static_cast<float>(column);
    if (y >= warp.erase_top && y < warp.erase_bottom && x >= warp.erase_left && x < warp.erase_right) return 0;
    const float value = between(channel, warp.yx * x + warp.yy * y + warp.y0, warp.xx * x + warp.xy * y + warp.x0);
    return (value * standard.gain + standard.offset) * warp.gain + warp.offset;
  }

 private:
  [[nodiscard]] EVOCONV_DEVICE float byte(int channel, int row, int column) const {
    return bytes_[(row * pixels_.image.width + column) * pixels_.image.channels + channel];
  }

  [[nodiscard]] EVOCONV_DEVICE float between(int channel, float y, float x) const {
    const int last_row = pixels_.image.height - 1;
    const int last_column = pixels_.image.width - 1;
    y = std::min(std::max(y, 0.0F), static_cast<float>(last_row));
    x = std::min(std::max(x, 0.0F), static_cast<float>(last_column));
    const int top = static_cast<int>(y);
    const int left = static_cast<int>(x);
    const auto along = [&](int row) {
      const float first = byte(channel, row, left);
      return first + (x - static_cast<float>(left)) * (byte(channel, row, std::min(left + 1, last_column)) - first);
    };
    const float above = along(top);
    return above + (y - static_cast<float>(top)) * (along(std::min(top + 1, last_row)) - above);
  }

  const Pixels& pixels_;
  const std::uint8_t* bytes_;
  const Warp* warp_;
};

/// The source rows or columns behind each of the target's.
struct Axis {
  const Window* windows;  ///< or none, if they tile the source
  int side;
  int count;

  [[nodiscard]] EVOCONV_DEVICE Window operator[](int i) const {
    if (windows != nullptr) return windows[i];
    return {static_cast<std::uint16_t>(i * side), static_cast<std::uint16_t>((i + 1) * side)};
  }

  /// The windows that hold a source row or column.
  [[nodiscard]] EVOCONV_DEVICE Window over(int place) const {
    int first = windows != nullptr ? 0 : std::min(place / side, count);
    for (int end = windows != nullptr ? count : first; first < end;) {
      const int middle = (first + end) / 2;
      if (windows[middle].end > place) {
        end = middle;
      } else {
        first = middle + 1;
      }
    }
    int end = first;
    while (end < count && (*this)[end].begin <= place) ++end;
    return {static_cast<std::uint16_t>(first), static_cast<std::uint16_t>(end)};
  }
};

/// The largest of the values offered, and the place of the first that was so large.
struct Maxima {
  Eight values;
  std::array<int, 8> places;

  EVOCONV_DEVICE explicit Maxima(int first_place) {
    for_eight([&](int i) {
      values[i] = -std::numeric_limits<float>::infinity();
      places[i] = first_place;
    });
  }

  EVOCONV_DEVICE void offer(const Eight& others, int place) {
    for_eight([&](int i) {
      const bool wins = others[i] > values[i];
      values[i] = wins ? others[i] : values[i];
      places[i] = wins ? place : places[i];
    });
  }
};

EVOCONV_DEVICE float log_sum_exp(const float* logits, int classes) {
  float top = logits[0];
  for (int i = 1; i < classes; ++i) top = std::max(top, logits[i]);
  float sum = 0;
  for (int i = 0; i < classes; ++i) sum += std::exp(logits[i] - top);
  return top + std::log(sum);
}

/// Records an image's cross entropy, and replaces its logits by the gradient of the batch's mean loss.
EVOCONV_DEVICE void differentiate_loss(const Feed& feed, const int* labels, int step, int image) {
  const int place = step * feed.shards.batch + image;
  const int label = labels[feed.indices[place]];
  const int classes = feed.classes;
  float* logits = feed.logits_of(step, image);
  const float total = log_sum_exp(logits, classes);
  feed.losses[place] = total - logits[label];

  const float* lesson = feed.lessons != nullptr ? feed.lessons + std::int64_t{place} * classes : nullptr;
  const float lesson_total = lesson != nullptr ? log_sum_exp(lesson, classes) : 0;
  const float spread = feed.spread / static_cast<float>(classes);
  const float scale = 1 / static_cast<float>(feed.shards.batch);
  for (int i = 0; i < classes; ++i) {
    float target = spread + (i == label ? 1 - feed.taught - feed.spread : 0);
    if (lesson != nullptr) target += feed.taught * std::exp(lesson[i] - lesson_total);
    logits[i] = scale * (std::exp(logits[i] - total) - target);
  }
}

/// Steps kWeightsInLane weights, and clears their gradient. Muon's are left to the kernels that follow.
EVOCONV_DEVICE void update_weights(const Parameters& parameters, const StepTerms& filter_terms, int first) {
  // All loads come before any store, so that their waits overlap.
  float weights[kWeightsInLane];
  float gradient[kWeightsInLane];
  float velocity[kWeightsInLane];
  float squares[kWeightsInLane];
  WeightRule rules[kWeightsInLane];
  EVOCONV_UNROLL
  for (int i = 0; i < kWeightsInLane; ++i) {
    weights[i] = parameters.weights[first + i];
    gradient[i] = parameters.gradient[first + i];
    velocity[i] = parameters.velocity[first + i];
    squares[i] = parameters.squares != nullptr ? parameters.squares[first + i] : 0;
    rules[i] = parameters.rules[first + i];
  }
  EVOCONV_UNROLL
  for (int i = 0; i < kWeightsInLane; ++i) {
    const StepTerms terms = rules[i].decays ? filter_terms : filter_terms.without_decay();
    if (rules[i].update == UpdateRule::muon) {
      parameters.directions[first + i] = step_muon_velocity(gradient[i], velocity[i], terms);
    } else {
      if (rules[i].update == UpdateRule::statistic) step_statistic(weights[i], gradient[i], terms);
      if (rules[i].update == UpdateRule::nesterov) step_nesterov(weights[i], gradient[i], velocity[i], terms);
      if (rules[i].update == UpdateRule::adamw) step_adamw(weights[i], gradient[i], velocity[i], squares[i], terms);
      parameters.weights[first + i] = weights[i] * terms.keep;
    }
    parameters.gradient[first + i] = 0;
    parameters.velocity[first + i] = velocity[i];
    if (parameters.squares != nullptr) parameters.squares[first + i] = squares[i];
  }
}

}  // namespace evoconv::cuda::kernels
