#include "readers/image_file.h"

#include <spng.h>
#include <turbojpeg.h>

#include <memory>

#include "base/error.h"

namespace evoconv {
namespace {

DecodedImage blank_image(bool is_grey, std::int64_t height, std::int64_t width) {
  const Shape shape{is_grey ? 1 : 3, static_cast<int>(height), static_cast<int>(width)};
  if (!is_sound(shape)) refuse("at {}x{} pixels it is too large", width, height);
  return {shape, std::vector<std::uint8_t>(shape.size())};
}

DecodedImage decode_jpeg(std::string_view bytes) {
  const std::unique_ptr<void, int (*)(tjhandle)> decoder(tjInitDecompress(), tjDestroy);
  const auto check = [&](int status) {
    if (status != 0) refuse("damaged JPEG ({})", tjGetErrorStr2(decoder.get()));
  };
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  int width = 0;
  int height = 0;
  int subsampling = 0;
  int colours = 0;
  check(tjDecompressHeader3(decoder.get(), data, bytes.size(), &width, &height, &subsampling, &colours));
  const bool is_grey = colours == TJCS_GRAY;
  DecodedImage image = blank_image(is_grey, height, width);
  check(tjDecompress2(decoder.get(), data, bytes.size(), image.pixels.data(), width, 0, height,
                      is_grey ? TJPF_GRAY : TJPF_RGB, TJFLAG_STOPONWARNING));
  return image;
}

DecodedImage decode_png(std::string_view bytes) {
  const std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> decoder(spng_ctx_new(0), spng_ctx_free);
  const auto check = [](int status) {
    if (status != 0) refuse("damaged PNG ({})", spng_strerror(status));
  };
  spng_ihdr header{};
  check(spng_set_png_buffer(decoder.get(), bytes.data(), bytes.size()));
  check(spng_get_ihdr(decoder.get(), &header));
  const bool is_grey =
      header.color_type == SPNG_COLOR_TYPE_GRAYSCALE || header.color_type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA;
  DecodedImage image = blank_image(is_grey, header.height, header.width);
  std::vector<std::uint8_t> rgba(4 * image.shape.pixels());
  check(spng_decode_image(decoder.get(), rgba.data(), rgba.size(), SPNG_FMT_RGBA8, SPNG_DECODE_TRNS));
  // On mid grey, both dark and light drawings on a clear ground stay visible, and hidden pixels stay hidden.
  constexpr int kGround = 128;
  for (std::size_t i = 0; i < image.pixels.size(); ++i) {
    const std::uint8_t* pixel = &rgba[i / image.shape.channels * 4];
    image.pixels[i] = (pixel[i % image.shape.channels] * pixel[3] + kGround * (255 - pixel[3])) / 255;
  }
  return image;
}

}  // namespace

DecodedImage decode_image(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xD8")) return decode_jpeg(bytes);
  if (bytes.starts_with("\x89PNG")) return decode_png(bytes);
  refuse("{}", bytes.empty() ? "empty file" : "neither JPEG nor PNG");
}

}  // namespace evoconv
