#include "readers/images/preparer.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "data/resize.h"

namespace evoconv {
namespace {

/// Smaller images are always decoded whole.
constexpr std::int64_t kLargeImage = 256 * 256;
/// A decoder's own shrinking is cruder than `resize`, so it stops this far short.
constexpr double kOversampling = 2;

Crop scaled(const Crop& part, const Shape& from, const Shape& to) {
  const auto span = [](int begin, int length, double old_side, int side) {
    const int first = std::min(static_cast<int>(std::lround(begin * side / old_side)), side - 1);
    return std::pair(first, std::max(1, static_cast<int>(std::lround((begin + length) * (side / old_side))) - first));
  };
  const auto [x, width] = span(part.x, part.width, from.width, to.width);
  const auto [y, height] = span(part.y, part.height, from.height, to.height);
  return {x, y, width, height};
}

/// So that a grey image is the same whichever way it was saved.
void drop_unused_colour(Picture& picture) {
  if (picture.shape.channels != 3 || !is_grey(picture.pixels)) return;
  keep_one_channel(picture.pixels);
  picture.shape.channels = 1;
  picture.pixels.resize(picture.shape.size());
}

}  // namespace

Crop part_of(const Shape& image, const std::optional<Crop>& crop) {
  if (!crop) return {0, 0, image.width, image.height};
  if (crop->x > image.width - crop->width || crop->y > image.height - crop->height) {
    refuse("the crop {},{},{},{} (X,Y,W,H) is not inside an image {} wide and {} high", crop->x, crop->y, crop->width,
           crop->height, image.width, image.height);
  }
  return *crop;
}

Preparer::Original Preparer::prepare(std::string_view file, std::span<std::uint8_t> input) const {
  const std::unique_ptr<Decoder> decoder = open_image(file);
  const Shape whole = decoder->shape();
  const Crop part = part_of(whole, preprocessing.crop);
  const bool may_shrink = decoder->can_shrink() && whole.pixels() > kLargeImage;
  const double fit = std::min(1.0 * shape.height / part.height, 1.0 * shape.width / part.width);
  // Among 16-bit images a dark one is just dark, so words are checked only if training had none.
  const auto& range = preprocessing.range;
  const bool checks_scale = decoder->is_real() || !range || range->high <= kByteRange.high;
  RangeSurvey survey;
  Picture picture = decoder->decode({may_shrink ? kOversampling * fit : 1, range, checks_scale ? &survey : nullptr});
  survey.check(range.value_or(decoder->is_real() ? kUnitRange : kWordRange),
               range ? "is fitted on" : "is fitted on bytes, and reads such files as");
  drop_unused_colour(picture);
  resize(picture.pixels, picture.shape, scaled(part, whole, picture.shape), input, shape);
  // Where the pixels depend on the options, the file stands for them, so that no option changes the splits.
  const std::span bytes(reinterpret_cast<const std::uint8_t*>(file.data()), file.size());
  return {fingerprint_of(may_shrink || decoder->is_deep() ? bytes : picture.pixels),
          {picture.shape.channels, whole.height, whole.width}};
}

Preparer::Original Preparer::prepare(const Samples& samples, std::span<std::uint8_t> input) const {
  Picture picture(samples.shape);
  std::ranges::copy(samples.bytes, picture.pixels.begin());
  std::ranges::transform(samples.values, picture.pixels.begin(), Quantiser(preprocessing.range.value_or(kByteRange)));
  drop_unused_colour(picture);
  resize(picture.pixels, picture.shape, part_of(picture.shape, preprocessing.crop), input, shape);
  return {fingerprint_of(picture.pixels), picture.shape};
}

void Preparer::fit(const Samples& samples, std::span<std::uint8_t> input) const {
  if (samples.bytes.empty()) {
    prepare(samples, input);
  } else {
    resize(samples.bytes, samples.shape, part_of(samples.shape, preprocessing.crop), input, shape);
  }
}

}  // namespace evoconv
