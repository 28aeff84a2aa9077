#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "base/preprocessing.h"

namespace evoconv {

inline constexpr ValueRange kUnitRange{0, 1};
inline constexpr ValueRange kByteRange{0, 255};
inline constexpr ValueRange kWordRange{0, 65535};

/// Watches samples that are not bytes, to learn their scale.
class RangeSurvey {
 public:
  void add(float value);
  void add(std::span<const float> values);

  [[nodiscard]] bool is_empty() const { return low_ > high_; }
  [[nodiscard]] bool saw_non_finite() const { return saw_non_finite_; }

  /// A customary range if the values fill a fair part of one, and otherwise their own, less far outliers.
  [[nodiscard]] ValueRange choose() const;

  /// Throws InputError if the values are plainly on another scale.
  void check(const ValueRange& trained, std::string_view how = "is fitted on") const;

 private:
  [[nodiscard]] ValueRange bulk() const;

  float low_ = std::numeric_limits<float>::max();
  float high_ = std::numeric_limits<float>::lowest();
  bool are_whole_ = true;
  bool saw_non_finite_ = false;
  std::vector<float> sample_;
  std::int64_t stride_ = 1;
  std::int64_t until_next_ = 0;
};

/// Turns samples into bytes.
class Quantiser {
 public:
  explicit Quantiser(const ValueRange& range) : low_(range.low), scale_(255 / (range.high - range.low)) {}

  std::uint8_t operator()(float value) const {
    const float scaled = (value - low_) * scale_ + 0.5F;
    return scaled > 0 ? static_cast<std::uint8_t>(scaled < 255 ? scaled : 255) : 0;
  }

 private:
  float low_;
  float scale_;
};

}  // namespace evoconv
