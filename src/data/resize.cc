#include "data/resize.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace evoconv {
namespace {

// The C export ships the same text, so that devices see the same pixels.
#include "data/fit_image.inc"

}  // namespace

void resize(std::span<const std::uint8_t> source, const Shape& shape, const Crop& part, std::span<std::uint8_t> target,
            const Shape& target_shape) {
  if (shape.channels != target_shape.channels && shape.channels * target_shape.channels != 3) {
    refuse("it has {} channels, where {} are needed", shape.channels, target_shape.channels);
  }
  if (shape == target_shape && part == Crop{0, 0, shape.width, shape.height}) {
    std::ranges::copy(source, target.begin());
    return;
  }
  const std::size_t pitch = static_cast<std::size_t>(shape.width) * shape.channels;
  fit_image(&source[part.y * pitch + part.x * shape.channels], part.height, part.width, shape.channels, pitch,
            target.data(), target_shape.height, target_shape.width, target_shape.channels);
}

bool is_grey(std::span<const std::uint8_t> rgb) {
  for (std::size_t i = 0; i < rgb.size(); i += 3) {
    if (rgb[i] != rgb[i + 1] || rgb[i] != rgb[i + 2]) return false;
  }
  return true;
}

void keep_one_channel(std::span<std::uint8_t> rgb) {
  for (std::size_t i = 0; i < rgb.size() / 3; ++i) rgb[i] = rgb[3 * i];
}

}  // namespace evoconv
