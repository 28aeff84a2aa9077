#include "readers/options.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace evoconv {
namespace {

/// -1 for a piece that is no whole number.
std::vector<int> numbers_in(std::string_view text, std::string_view separators) {
  std::vector<int> numbers;
  for (const std::string_view piece : split_text(text, separators))
    numbers.push_back(parse_number<int>(piece).value_or(-1));
  return numbers;
}

}  // namespace

void DataSettings::describe(Schema& schema) {
  schema.add("data.size", size, "HxW that images are fitted to; empty chooses it from the images");
  schema.add("data.crop", crop, "X,Y,W,H of the part of each upright image that is used; empty is all");
  schema.add("data.grey", grey, "Drop colour");
  schema.add("data.labels", labels, "Where labels are: the outer or inner folder, or a column or array by name");
  schema.add("data.group_by", group_by,
             "Images that stay on one side of a split: folder, a column, or a regex on names");
  schema.add("data.mirror", mirror, "A URL that serves the files of named data sets, in place of their publishers");
}

std::optional<Shape> DataSettings::parsed_size() const {
  constexpr int kLargestSide = 2048;
  if (size.empty()) return std::nullopt;
  const std::vector<int> sides = numbers_in(size, "xX ");
  if (sides.empty() || sides.size() > 2 || std::ranges::min(sides) < 1 || std::ranges::max(sides) > kLargestSide) {
    refuse("--size must be HEIGHTxWIDTH, such as 48x64, with sides up to {}; not '{}'", kLargestSide, size);
  }
  return Shape{1, sides.front(), sides.back()};
}

std::optional<Crop> DataSettings::parsed_crop() const {
  if (crop.empty()) return std::nullopt;
  const std::vector<int> parts = numbers_in(crop, ", ");
  if (parts.size() != 4 || std::ranges::min(parts) < 0 || parts[2] == 0 || parts[3] == 0) {
    refuse("--crop must be X,Y,WIDTH,HEIGHT in pixels, such as 100,50,320,240; not '{}'", crop);
  }
  return Crop{parts[0], parts[1], parts[2], parts[3]};
}

}  // namespace evoconv
