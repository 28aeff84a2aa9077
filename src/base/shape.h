#pragma once

#include <cstdint>

namespace evoconv {

/// The size of an image or of a node's feature maps.
struct Shape {
  int channels = 1;
  int height = 1;
  int width = 1;

  [[nodiscard]] std::int64_t pixels() const { return std::int64_t{height} * width; }
  [[nodiscard]] std::int64_t size() const { return channels * pixels(); }
  bool operator==(const Shape&) const = default;
};

/// Limits on any shape, so that no product of its sides overflows.
inline constexpr int kMaxSide = 1 << 14;
inline constexpr std::int64_t kMaxShapeSize = 1 << 26;

inline bool is_sound(const Shape& shape) {
  const auto fits = [](int side) { return side >= 1 && side <= kMaxSide; };
  return fits(shape.channels) && fits(shape.height) && fits(shape.width) && shape.size() <= kMaxShapeSize;
}

}  // namespace evoconv
