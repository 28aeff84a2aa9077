// On zlib alone, so that a build without image libraries writes the same reports.
#include <zlib.h>

#include <new>

#include "report/markup.h"

namespace evoconv {
namespace {

const Bytef* bytes_of(std::string_view text) { return reinterpret_cast<const Bytef*>(text.data()); }

std::string big_endian(std::uint32_t word) {
  return {static_cast<char>(word >> 24U), static_cast<char>(word >> 16U), static_cast<char>(word >> 8U),
          static_cast<char>(word)};
}

std::string chunk(std::string_view type, std::string_view content) {
  const std::string body = std::string(type).append(content);
  return big_endian(content.size()) + body + big_endian(crc32(0, bytes_of(body), body.size()));
}

std::string deflated(std::string_view bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size, bytes_of(bytes), bytes.size(), Z_BEST_SPEED) != Z_OK)
    throw std::bad_alloc();
  return packed.substr(0, size);
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < 3; ++i) bits = bits << 8U | (i < group.size() ? bytes_of(group)[i] : 0U);
    for (std::size_t i = 0; i < 4; ++i) text += i <= group.size() ? kDigits[bits >> (18 - 6 * i) & 63U] : '=';
  }
  return text;
}

}  // namespace

std::string png_uri(std::span<const std::uint8_t> pixels, const Shape& shape) {
  constexpr char kBitDepth = 8;
  constexpr char kDifferenceFromLeft = 1;
  const int channels = shape.channels >= 3 ? 3 : 1;
  const char colour_type = channels == 3 ? 2 : 0;
  std::string rows;
  for (std::int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
    const bool starts_row = pixel % shape.width == 0;
    if (starts_row) rows += kDifferenceFromLeft;
    for (std::int64_t at = pixel * shape.channels; at < pixel * shape.channels + channels; ++at)
      rows += static_cast<char>(pixels[at] - (starts_row ? 0 : pixels[at - shape.channels]));
  }
  const std::string header =
      big_endian(shape.width) + big_endian(shape.height) + std::string{kBitDepth, colour_type, 0, 0, 0};
  return "data:image/png;base64," +
         base64("\x89PNG\r\n\x1A\n" + chunk("IHDR", header) + chunk("IDAT", deflated(rows)) + chunk("IEND", ""));
}

}  // namespace evoconv
