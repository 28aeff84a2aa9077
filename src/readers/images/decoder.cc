#include "readers/images/decoder.h"

#include <algorithm>

#include "base/error.h"

namespace evoconv {
namespace {

using namespace std::string_view_literals;
using Open = std::unique_ptr<Decoder> (*)(std::string_view);

Open opener_for(std::string_view head) {
  if (head.starts_with("\xFF\xD8")) return open_jpeg;
  if (head.starts_with("\x89PNG")) return open_png;
  // libvips reads far more than these, such as PDF, and none of that is wanted from a folder of strangers' files.
  constexpr std::array kMagics{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv, "GIF87a"sv, "GIF89a"sv};
  const bool is_long = head.size() >= kImageHead;
  const bool is_webp = is_long && head.starts_with("RIFF") && head.substr(8, 4) == "WEBP";
  const bool is_bmp = is_long && head.starts_with("BM") && head.substr(15, 3) == "\0\0\0"sv;
  const bool is_other = std::ranges::any_of(kMagics, [&](std::string_view magic) { return head.starts_with(magic); });
  return is_webp || is_bmp || is_other ? open_with_vips : nullptr;
}

bool is_transposed(int orientation) { return orientation >= 5; }

Picture turned_upright(const Picture& stored, int orientation) {
  const auto [channels, height, width] = stored.shape;
  const bool flips_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool flips_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Picture upright(is_transposed(orientation) ? Shape{channels, width, height} : stored.shape);
  auto out = upright.pixels.begin();
  for (int y = 0; y < upright.shape.height; ++y) {
    for (int x = 0; x < upright.shape.width; ++x) {
      const auto [row, column] = is_transposed(orientation) ? std::pair(x, y) : std::pair(y, x);
      const std::int64_t at =
          std::int64_t{flips_y ? height - 1 - row : row} * width + (flips_x ? width - 1 - column : column);
      for (int channel = 0; channel < channels; ++channel) *out++ = stored.pixels[at * channels + channel];
    }
  }
  return upright;
}

}  // namespace

Shape Decoder::shape() const {
  return is_transposed(orientation_) ? Shape{stored_.channels, stored_.width, stored_.height} : stored_;
}

Picture Decoder::decode(const DecodeOptions& options) {
  Picture picture = decode_as_stored(options);
  if (orientation_ > 1) return turned_upright(picture, orientation_);
  return picture;
}

void Decoder::set_size(bool is_grey, std::int64_t height, std::int64_t width) {
  if (height < 1 || width < 1) refuse("it has no pixels");
  if (std::max(height, width) > kLongestImageSide || height * width > kMostPixels) {
    refuse("at {}x{} it is over the limit of {} megapixels, or {} a side", height, width, kMostPixels / 1'000'000,
           kLongestImageSide);
  }
  stored_ = {is_grey ? 1 : 3, static_cast<int>(height), static_cast<int>(width)};
}

bool is_image(std::string_view head) { return opener_for(head) != nullptr; }

std::unique_ptr<Decoder> open_image(std::string_view bytes) {
  if (const Open open = opener_for(bytes)) return open(bytes);
  refuse("{}", bytes.empty() ? "empty file" : "not a JPEG, PNG, TIFF, WebP, GIF or BMP image");
}

template <class T>
void paint(Picture& picture, int first_row, std::span<const T> samples, const Bands& bands,
           const DecodeOptions& options) {
  // On mid grey, both dark and light drawings on a clear ground stay visible, and hidden pixels stay hidden.
  constexpr int kGround = 128;
  constexpr ValueRange kOwn = sizeof(T) == 1 ? kByteRange : sizeof(T) == 2 ? kWordRange : kUnitRange;
  const int channels = picture.shape.channels;
  std::uint8_t* out = &picture.pixels[static_cast<std::size_t>(first_row) * picture.shape.width * channels];
  if (sizeof(T) == 1 && bands.count == channels) {
    std::ranges::transform(samples, out, [](T sample) { return static_cast<std::uint8_t>(sample); });
    return;
  }
  const Quantiser opacity(kOwn);
  const Quantiser quantise(sizeof(T) == 1 ? kOwn : options.range.value_or(kOwn));
  for (std::size_t at = 0; at < samples.size(); at += bands.count) {
    const int alpha = bands.alpha < 0 ? 255 : opacity(samples[at + bands.alpha]);
    for (int channel = 0; channel < channels; ++channel) {
      const float value = samples[at + channel];
      if (sizeof(T) > 1 && options.survey != nullptr && alpha > 0) options.survey->add(value);
      *out++ = (quantise(value) * alpha + kGround * (255 - alpha)) / 255;
    }
  }
}

template void paint(Picture&, int, std::span<const std::uint8_t>, const Bands&, const DecodeOptions&);
template void paint(Picture&, int, std::span<const std::uint16_t>, const Bands&, const DecodeOptions&);
template void paint(Picture&, int, std::span<const float>, const Bands&, const DecodeOptions&);

void paint_inks(Picture& picture, int first_row, std::span<const std::uint8_t> samples) {
  std::uint8_t* out = &picture.pixels[static_cast<std::size_t>(first_row) * picture.shape.width * 3];
  for (std::size_t at = 0; at < samples.size(); at += 4) {
    for (int channel = 0; channel < 3; ++channel) *out++ = (samples[at + channel] * samples[at + 3] + 127) / 255;
  }
}

}  // namespace evoconv
