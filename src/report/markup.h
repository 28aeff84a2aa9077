#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/shape.h"

namespace evoconv {

/// Text as text, in HTML or SVG, also inside quotes.
std::string escaped(std::string_view text);

std::string percent(double fraction);

/// Three digits at most, as in 0.25, 950, 18.2k or 2.5M.
std::string brief(double value);

/// A table whose first row is its head. The cells are markup already.
std::string table(const std::vector<std::vector<std::string>>& rows);

std::string warning_paragraphs(const std::vector<std::string>& warnings);

/// A whole page around `body`, with the one style sheet.
std::string page(std::string_view title, std::string_view body);

/// An image of [row][column][channel] bytes as a PNG data URI. Channels past the third are left out.
std::string png_uri(std::span<const std::uint8_t> pixels, const Shape& shape);

}  // namespace evoconv
