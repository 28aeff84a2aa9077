#pragma once

#include <cstdint>
#include <span>

#include "base/preprocessing.h"
#include "base/shape.h"

namespace evoconv {

/// Fits a part of an image into `target`, keeping its aspect ratio. Both are [row][column][channel] bytes. Throws
/// InputError unless the channels are the same, or one and three.
void resize(std::span<const std::uint8_t> source, const Shape& shape, const Crop& part, std::span<std::uint8_t> target,
            const Shape& target_shape);

/// Whether three-channel pixels all have equal channels.
bool is_grey(std::span<const std::uint8_t> rgb);

/// Moves the first channel of three to the front.
void keep_one_channel(std::span<std::uint8_t> rgb);

}  // namespace evoconv
