#include "engine/augmentation.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace evoconv {

void Augmentation::describe(Schema& schema, const std::string& prefix) {
  schema.add(prefix + "flip_x", flip_x, kFraction, "Probability of mirroring left and right");
  schema.add(prefix + "flip_y", flip_y, kFraction, "Probability of mirroring top and bottom");
  schema.add(prefix + "shift", shift, {0, 0.5}, "Largest shift, as a fraction of the side");
  schema.add(prefix + "affine", affine, {0, 0.5}, "Largest change of scale, rotation and shear");
  schema.add(prefix + "lighting", lighting, kFraction, "Largest change of contrast and brightness");
  schema.add(prefix + "erase", erase, kFraction, "Side of a blanked box, as a fraction of the image's");
}

bool Warp::is_on_grid() const {
  return std::ranges::all_of(std::array{xx, xy, x0, yx, yy, y0}, [](float term) { return term == std::floor(term); });
}

Warp draw_warp(const Augmentation& augmentation, const Shape& image, Random& random) {
  const auto jitter = [&](double limit) { return limit > 0 ? static_cast<float>(random.symmetric(limit)) : 0.0F; };
  const auto sign = [&](double flip) { return flip > 0 && random.chance(flip) ? -1.0F : 1.0F; };
  const auto shift = [&](int side) {
    const int most = static_cast<int>(std::lround(augmentation.shift * side));
    return static_cast<float>(random.between(-most, most));
  };

  Warp warp;
  warp.xx = sign(augmentation.flip_x);
  warp.yy = sign(augmentation.flip_y);
  // Interpolation blurs, so some images stay on the grid and as sharp as those that the model will get.
  constexpr double kDistortedShare = 0.7;
  const double affine = augmentation.affine > 0 && random.chance(kDistortedShare) ? augmentation.affine : 0;
  for (float* term : {&warp.xx, &warp.xy, &warp.yx, &warp.yy}) *term += jitter(affine);
  const float centre_x = static_cast<float>(image.width - 1) / 2;
  const float centre_y = static_cast<float>(image.height - 1) / 2;
  warp.x0 = centre_x - warp.xx * centre_x - warp.xy * centre_y + shift(image.width);
  warp.y0 = centre_y - warp.yx * centre_x - warp.yy * centre_y + shift(image.height);
  warp.gain += jitter(augmentation.lighting);
  warp.offset = jitter(augmentation.lighting);
  if (augmentation.erase > 0) {
    const auto width = static_cast<float>(augmentation.erase * image.width);
    const auto height = static_cast<float>(augmentation.erase * image.height);
    warp.erase_left = centre_x + jitter(image.width / 2.0) - width / 2;
    warp.erase_top = centre_y + jitter(image.height / 2.0) - height / 2;
    warp.erase_right = warp.erase_left + width;
    warp.erase_bottom = warp.erase_top + height;
  }
  return warp;
}

}  // namespace evoconv
