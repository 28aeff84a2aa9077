#include "readers/assembly.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "data/resize.h"
#include "data/unicode.h"

namespace evoconv {
namespace {

/// Images of one size up to this were prepared by someone, and are left as they are.
constexpr double kLargestKept = 256 * 256;
constexpr double kLargestChosen = 96 * 96;
constexpr double kStrongShrinking = 4;

/// Sides that halve well, since a pooling drops an odd last row.
int even_side(double side) {
  const int step = side >= 24 ? 8 : side >= 8 ? 2 : 1;
  return std::clamp(static_cast<int>(std::lround(side / step)) * step, 1, kMaxSide);
}

template <class Measure>
double median(const std::vector<Shape>& shapes, Measure measure) {
  std::vector<double> values(shapes.size());
  std::ranges::transform(shapes, values.begin(), measure);
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double area_of(const Shape& shape) { return static_cast<double>(shape.pixels()); }

Shape choose_size(const std::vector<Shape>& shapes, bool is_array) {
  const Shape& first = shapes[0];
  const auto is_like_first = [&](const Shape& shape) {
    return shape.height == first.height && shape.width == first.width;
  };
  if (std::ranges::all_of(shapes, is_like_first) && (is_array || area_of(first) <= kLargestKept) && is_sound(first)) {
    return first;
  }
  const double aspect = median(shapes, [](const Shape& shape) { return 1.0 * shape.width / shape.height; });
  const int short_side =
      even_side(std::sqrt(std::min(median(shapes, area_of), kLargestChosen) / std::max(aspect, 1 / aspect)));
  const int long_side = even_side(short_side * std::max(aspect, 1 / aspect));
  return aspect > 1 ? Shape{1, short_side, long_side} : Shape{1, long_side, short_side};
}

}  // namespace

Preparer choose_preparer(const Survey& survey, const ReadOptions& options, std::vector<std::string>& warnings) {
  if (options.fixed) return *options.fixed;
  Preparer preparer{.preprocessing = {.crop = options.settings.parsed_crop()}};
  if (!survey.values.is_empty()) preparer.preprocessing.range = survey.values.choose();
  std::vector<Shape> shapes = survey.shapes;
  if (const auto& crop = preparer.preprocessing.crop) {
    for (Shape& shape : shapes) shape = {shape.channels, crop->height, crop->width};
  }
  const std::optional<Shape> wanted = options.settings.parsed_size();
  Shape& input = preparer.shape = wanted ? *wanted : choose_size(shapes, survey.is_array);
  input.channels = options.settings.grey ? 1 : std::ranges::max(shapes, {}, &Shape::channels).channels;
  if (!is_sound(input)) refuse("images of {} channels are too large; give a smaller --size", input.channels);
  const double shrinking = median(shapes, [&](const Shape& shape) {
    return std::max(1.0 * shape.height / input.height, 1.0 * shape.width / input.width);
  });
  if (shrinking >= kStrongShrinking) {
    warnings.push_back(fmt::format(
        "images are shrunk about {:.0f} times a side, to {}x{}, so finer detail is lost. If that is what tells the "
        "classes apart, use --crop X,Y,W,H or a larger --size HxW",
        shrinking, input.height, input.width));
  }
  return preparer;
}

void allocate(Dataset& data, const Preparer& preparer, std::int64_t count) {
  // The rest is for decoding and training.
  constexpr double kUsableShare = 0.7;
  constexpr double kRecordBytes = 200;
  constexpr double kMiB = 1 << 20;
  const Shape& shape = preparer.shape;
  const double usable = kUsableShare * static_cast<double>(available_memory());
  const double room = usable / static_cast<double>(count) - kRecordBytes;
  if (static_cast<double>(shape.size()) > room || count > std::numeric_limits<int>::max()) {
    const double scale = std::sqrt(std::max(room, 0.0) / static_cast<double>(shape.size()));
    const auto height = static_cast<int>(scale * shape.height);
    const auto width = static_cast<int>(scale * shape.width);
    const bool can_shrink = height > 0 && width > 0 && scale < 1;
    refuse("{} images of {}x{} need {:.0f} MiB of memory, and {:.0f} MiB can go to images; {}", count, shape.height,
           shape.width, static_cast<double>(count) * (static_cast<double>(shape.size()) + kRecordBytes) / kMiB,
           usable / kMiB, can_shrink ? fmt::format("--size {}x{} would fit", height, width) : "use fewer images");
  }
  data.preprocessing = preparer.preprocessing;
  data.images = {shape, {}, std::vector<int>(count)};
  data.images.pixels.resize(count * shape.size());
  data.fingerprints.resize(count);
}

std::span<std::uint8_t> slot_of(Dataset& data, int index) {
  return std::span(data.images.pixels).subspan(index * data.images.shape.size(), data.images.shape.size());
}

int ClassNames::label_of(std::string_view name) {
  if (const auto known = labels_.find(name); known != labels_.end()) return known->second;
  const auto [entry, is_new] = by_composed_name_.try_emplace(composed(name), count_of(labels_));
  if (entry->second == kMostClasses) refuse("has more than {} different labels, so they are not classes", kMostClasses);
  if (is_new) labels_.emplace(name, entry->second);
  return entry->second;
}

bool ClassNames::contains(std::string_view name) const { return by_composed_name_.contains(composed(name)); }

void ClassNames::finish(Dataset& data) const {
  std::vector<std::pair<std::string, int>> names(labels_.begin(), labels_.end());
  const auto value_of = [](const auto& entry) { return parse_number<std::int64_t>(entry.first); };
  if (std::ranges::all_of(names, [&](const auto& entry) { return value_of(entry).has_value(); })) {
    std::ranges::stable_sort(names, {}, value_of);
  }
  std::vector<int> places(names.size());
  for (const auto& [name, label] : names) {
    places[label] = count_of(data.classes);
    data.classes.push_back(name);
  }
  for (int& label : data.images.labels) label = places[label];
}

void Originals::add(const Shape& shape, Split split) {
  if (shape.pixels() < smallest_.pixels()) smallest_ = shape;
  if (shape.pixels() > largest_.pixels()) largest_ = shape;
  has_others_ = has_others_ || split != Split::test;
  (split == Split::test ? tests_have_colour_ : others_have_colour_) |= shape.channels > 1;
}

void Originals::finish(Dataset& data, const ReadOptions& options) const {
  data.smallest = smallest_;
  data.largest = largest_;
  Images& images = data.images;
  if (have_colour() || options.fixed || images.shape.channels != 3) return;
  const Shape grey{1, images.shape.height, images.shape.width};
  std::vector<std::uint8_t> one(grey.size());
  for (int index = 0; index < images.count(); ++index) {
    resize(images.image(index), images.shape, {0, 0, grey.width, grey.height}, one, grey);
    std::ranges::copy(one, &images.pixels[index * grey.size()]);
  }
  images.shape = grey;
  images.pixels.resize(images.count() * grey.size());
  images.pixels.shrink_to_fit();
}

}  // namespace evoconv
