#include "readers/images/value_range.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"

namespace evoconv {

void RangeSurvey::add(std::span<const float> values) {
  // Most images of an array change nothing but the sample, and this loop, which the compiler vectorises, shows it.
  int surprises = 0;
  for (const float value : values) surprises += static_cast<int>(!(value >= low_)) + static_cast<int>(value > high_);
  const auto is_whole = [](float value) { return value == std::floor(value); };
  if (surprises > 0 || (are_whole_ && !std::ranges::all_of(values, is_whole))) {
    for (const float value : values) add(value);
    return;
  }
  while (until_next_ < std::ssize(values)) {
    values = values.subspan(std::exchange(until_next_, 0));
    add(values[0]);
    values = values.subspan(1);
  }
  until_next_ -= std::ssize(values);
}

void RangeSurvey::add(float value) {
  // Beyond this, a difference of two values could overflow.
  constexpr float kLargest = 1e30F;
  constexpr std::size_t kSampleSize = 1 << 18;
  if (!(std::abs(value) < kLargest)) {
    saw_non_finite_ = true;
    return;
  }
  low_ = std::min(low_, value);
  high_ = std::max(high_, value);
  are_whole_ = are_whole_ && value == std::floor(value);
  if (until_next_-- > 0) return;
  if (sample_.size() == kSampleSize) {
    for (std::size_t i = 0; i < kSampleSize / 2; ++i) sample_[i] = sample_[2 * i + i % 2];
    sample_.resize(kSampleSize / 2);
    stride_ *= 2;
  }
  sample_.push_back(value);
  until_next_ = stride_ > 1 ? stride_ : 0;  // an odd step, so that it does not follow one column
}

/// A few hot pixels must not squeeze all others into one byte.
ValueRange RangeSurvey::bulk() const {
  constexpr std::size_t kTail = 200;
  constexpr float kSqueezed = 16;
  std::vector<float> sorted = sample_;
  std::ranges::sort(sorted);
  const float low = sorted[sorted.size() / kTail];
  const float high = sorted[sorted.size() - 1 - sorted.size() / kTail];
  const float width = high - low;
  if (width == 0 || width * kSqueezed > high_ - low_) return {low_, high_};
  return {std::max(low_, low - width), std::min(high_, high + width)};
}

ValueRange RangeSurvey::choose() const {
  constexpr float kFairPart = 0.25F;
  constexpr float kSlack = 1e-3F;
  if (is_empty()) return kByteRange;
  if (are_whole_ && low_ >= 0 && high_ > 1 && high_ <= kByteRange.high) return kByteRange;
  const ValueRange own = bulk();
  for (const ValueRange& usual : {kUnitRange, kByteRange, kWordRange}) {
    const bool is_inside = own.low >= -kSlack * usual.high && own.high <= (1 + kSlack) * usual.high;
    if (is_inside && own.high - own.low >= kFairPart * usual.high) return usual;
  }
  return std::isnormal(255 / (own.high - own.low)) ? own : ValueRange{own.low, own.low + 1 + std::abs(own.low)};
}

void RangeSurvey::check(const ValueRange& trained, std::string_view how) const {
  // A few far values are outliers, and a few small whole ones may be one dark image.
  constexpr std::ptrdiff_t kOneIn = 20;
  constexpr std::size_t kFewValues = 4096;
  if (is_empty() || (low_ == 0 && high_ == 0)) return;
  const ValueRange own = bulk();
  const float width = trained.high - trained.low;
  const float reach = std::max(std::abs(own.low), std::abs(own.high));
  const bool may_be_dark = are_whole_ && reach <= 1 && sample_.size() < kFewValues;
  const bool is_too_small = reach < std::max(std::abs(trained.low), std::abs(trained.high)) / 200 && !may_be_dark;
  const auto outside = std::ranges::count_if(
      sample_, [&](float value) { return value < trained.low - width / 2 || value > trained.high + 2 * width; });
  if (is_too_small || kOneIn * outside > std::ssize(sample_)) {
    refuse("has values from {:g} to {:g}, but the model {} values from {:g} to {:g}; rescale them to match", low_,
           high_, how, trained.low, trained.high);
  }
}

}  // namespace evoconv
