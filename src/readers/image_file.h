#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/shape.h"

namespace evoconv {

/// One channel for grey, three for colour.
struct DecodedImage {
  Shape shape;
  std::vector<std::uint8_t> pixels;
};

/// Decodes a JPEG or a PNG, told apart by content. Throws InputError with the reason for anything else, and for a
/// damaged or truncated file.
DecodedImage decode_image(std::string_view bytes);

}  // namespace evoconv
