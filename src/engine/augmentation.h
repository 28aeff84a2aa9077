#pragma once

#include "base/random.h"
#include "base/schema.h"
#include "base/shape.h"

namespace evoconv {

/// How far training images are changed at random. Sizes are fractions of the image's side.
struct Augmentation {
  double flip_x = 0;  ///< probability
  double flip_y = 0;
  double shift = 0;
  double affine = 0;
  double lighting = 0;
  double erase = 0;

  void describe(Schema& schema, const std::string& prefix);
  bool operator==(const Augmentation&) const = default;
};

/// One drawn change. Pixel (x, y) is read at (xx x + xy y + x0, yx x + yy y + y0), bilinearly, with the border
/// repeated. Once standardised it becomes gain * value + offset, or zero inside the erased box.
struct Warp {
  float xx = 1;
  float xy = 0;
  float x0 = 0;
  float yx = 0;
  float yy = 1;
  float y0 = 0;
  float gain = 1;
  float offset = 0;
  float erase_left = 0;
  float erase_top = 0;
  float erase_right = 0;  ///< exclusive
  float erase_bottom = 0;

  /// Whether every pixel is read exactly on a pixel, so that nothing needs interpolating.
  [[nodiscard]] bool is_on_grid() const;
};

Warp draw_warp(const Augmentation& augmentation, const Shape& image, Random& random);

}  // namespace evoconv
