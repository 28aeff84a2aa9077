#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace evoconv {

/// How a TIFF file's luma and chroma bytes stand for RGB, after section 21 of TIFF 6.0.
struct YCbCr {
  std::array<float, 3> luma_shares{0.299F, 0.587F, 0.114F};
  std::array<float, 6> black_and_white{0, 255, 128, 255, 128, 255};  ///< the codes, for each channel

  /// In place, on [pixel][channel] bytes.
  void to_rgb(std::span<std::uint8_t> pixels) const;
};

/// libvips converts YCbCr where JPEG compresses it, and otherwise hands it over as if it were RGB. Nothing unless the
/// file is such a TIFF.
std::optional<YCbCr> unconverted_ycbcr(std::string_view file);

}  // namespace evoconv
