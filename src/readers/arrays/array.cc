#include "readers/arrays/array.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace evoconv {
namespace {

constexpr int kMostChannels = 4;

template <class T>
T element(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = bits / 1024 % 32;
    const int fraction = bits % 1024;
    if (exponent == 31) return std::numeric_limits<double>::quiet_NaN();
    const double size = std::ldexp(exponent > 0 ? fraction + 1024 : fraction, std::max(exponent, 1) - 25);
    return bits >> 15U != 0 ? -size : size;
  }
};

/// Calls `use` with a zero of the C++ type.
template <class Use>
void with_type(const ElementType& type, Use use) {
  if (type.kind == 'f') return type.size == 2 ? use(Half()) : type.size == 4 ? use(0.0F) : use(0.0);
  const auto by_size = [&](auto... zeros) { ((sizeof zeros == type.size ? use(zeros) : void()), ...); };
  if (type.kind == 'i') return by_size(std::int8_t(), std::int16_t(), std::int32_t(), std::int64_t());
  by_size(std::uint8_t(), std::uint16_t(), std::uint32_t(), std::uint64_t());
}

void convert(std::span<const char> item, const ElementType& type, std::vector<float>& values) {
  values.resize(item.size() / type.size);
  with_type(type, [&]<class T>(T /*zero*/) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<float>(static_cast<double>(element<T>(&item[i * sizeof(T)])));
    }
  });
}

std::string utf8_of(std::span<const char> code_points) {
  std::u32string text(code_points.size() / 4, 0);
  std::memcpy(text.data(), code_points.data(), code_points.size());
  try {
    return Path(text.c_str()).string();
  } catch (const std::exception&) {
    refuse("holds a label that is not valid Unicode");
  }
}

std::string label_in(std::span<const char> item, const ElementType& type) {
  if (type.kind == 'S') return {item.begin(), std::ranges::find(item, 0)};
  if (type.kind == 'U') return utf8_of(item);
  if (std::ssize(item) > type.size) {
    std::vector<float> row;
    convert(item, type, row);
    if (std::ranges::count(row, 1) != 1 || std::ranges::count(row, 0) != std::ssize(row) - 1) {
      refuse("has {} values for each image, and they are not one-hot; an image has one class", row.size());
    }
    return std::to_string(std::ranges::find(row, 1) - row.begin());
  }
  if (type.kind == 'b') return item[0] != 0 ? "True" : "False";
  std::string label;
  with_type(type, [&]<class T>(T /*zero*/) {
    if constexpr (std::is_integral_v<T>) {
      label = std::to_string(element<T>(item.data()));
    } else {
      const auto value = static_cast<double>(element<T>(item.data()));
      if (!std::isfinite(value) || value != std::floor(value))
        refuse("holds the label {:g}; classes are whole numbers or text", value);
      label = fmt::format("{:.0f}", value + 0.0);
    }
  });
  return label;
}

bool has_channels_first(const Array& array) {
  const auto& sides = array.sides;
  return sides.size() == 4 && sides[3] > kMostChannels && sides[1] <= kMostChannels;
}

/// Column-major items are spread over the whole array, so it is all read first.
void gather_item(const Array& array, std::string_view all, std::int64_t item, std::span<char> out) {
  const int size = array.type.size;
  for (std::int64_t at = 0; at < std::ssize(out) / size; ++at) {
    std::int64_t rest = at;
    std::int64_t place = 0;
    for (std::size_t axis = array.sides.size() - 1; axis > 0; rest /= array.sides[axis--]) {
      place = place * array.sides[axis] + rest % array.sides[axis];
    }
    all.copy(&out[at * size], size, (place * array.sides[0] + item) * size);
  }
}

void check_promise(const Array& array, std::int64_t file_size, bool is_packed) {
  constexpr double kBestDeflate = 1032;
  if (array.bytes() == 0) refuse("is empty: its header gives the size {}", fmt::join(array.sides, "x"));
  if (array.bytes() > static_cast<double>(file_size) * (is_packed ? kBestDeflate : 1) ||
      std::ranges::any_of(array.sides, [](std::int64_t side) { return side > std::numeric_limits<int>::max(); })) {
    refuse(
        "is cut short or damaged: its header promises {} values, more than a file of {} bytes holds; fetch or copy it "
        "again",
        fmt::join(array.sides, "x"), file_size);
  }
}

}  // namespace

double Array::bytes() const {
  double product = type.size;
  for (const std::int64_t side : sides) product *= static_cast<double>(side);
  return product;
}

Array open_array(Tree& tree, int file, Array (*read_header)(ByteStream&)) {
  return naming(tree.name(file), [&] {
    Array array = read_header(*unzipped(tree.open(file)));
    check_promise(array, tree.size(file), is_gzip(tree.open(file)->take(2)));
    array.name = tree.name(file);
    array.open = [&tree, file, read_header] {
      std::unique_ptr<ByteStream> stream = unzipped(tree.open(file));
      read_header(*stream);
      return stream;
    };
    return array;
  });
}

void Array::for_each_item(const std::function<void(std::span<const char>)>& use) const {
  naming(name, [&] {
    constexpr std::size_t kChunk = 1 << 18;
    const auto item_size = static_cast<std::size_t>(bytes() / static_cast<double>(sides[0]));
    const std::int64_t step = is_column_major ? sides[0] : static_cast<std::int64_t>(divide_up(kChunk, item_size));
    if (static_cast<double>(item_size * step) > static_cast<double>(available_memory()) / 4) {
      refuse("is too large to read in its order; save numpy.ascontiguousarray of smaller images");
    }
    const std::unique_ptr<ByteStream> stream = open();
    const int word = !type.is_big_endian || type.kind == 'S' ? 1 : type.kind == 'U' ? 4 : type.size;
    std::vector<char> item;
    std::string chunk;
    for (std::int64_t first = 0; first < sides[0]; first += step) {
      const std::int64_t count = std::min(step, sides[0] - first);
      // The first chunk grows as data arrives, in case the header lies, and the others reuse its memory.
      if (first == 0) chunk = stream->take(count * item_size);
      if (first > 0) chunk.resize(stream->read(std::span(chunk).first(count * item_size)));
      if (chunk.size() < count * item_size) {
        refuse("is cut short: its header promises {} values; fetch or copy it again", fmt::join(sides, "x"));
      }
      for (auto at = chunk.begin(); word > 1 && at != chunk.end(); at += word) std::reverse(at, at + word);
      item.resize(is_column_major ? item_size : 0);
      for (std::int64_t i = 0; i < count; ++i) {
        if (is_column_major) gather_item(*this, chunk, i, item);
        use(is_column_major ? item : std::span(chunk).subspan(i * item_size, item_size));
      }
    }
    // Reading to the end also checks the checksum of packed data.
    if (!stream->take(1).empty())
      refuse("is damaged: it holds more than the {} values that its header promises", fmt::join(sides, "x"));
  });
}

std::optional<Shape> image_shape_of(const Array& array, const DataSettings& settings) {
  constexpr int kSmallestFlatSide = 4;
  if (array.type.is_text() || array.sides.size() < 2 || array.sides.size() > 4) return std::nullopt;
  const auto side = [&](std::size_t axis) {
    return axis < array.sides.size() ? static_cast<int>(array.sides[axis]) : 1;
  };
  if (array.sides.size() > 2)
    return has_channels_first(array) ? Shape{side(1), side(2), side(3)} : Shape{side(3), side(1), side(2)};
  if (const auto size = settings.parsed_size(); size && size->pixels() == side(1)) return size;
  const auto root = static_cast<int>(std::sqrt(side(1)));
  return root >= kSmallestFlatSide && root * root == side(1) ? std::optional(Shape{1, root, root}) : std::nullopt;
}

std::vector<std::string> labels_in(const Array& array) {
  if (array.sides.size() > 2 || (array.type.is_text() && array.sides.size() == 2 && array.sides[1] > 1)) {
    refuse("{} does not hold labels: its size is {}", array.name, fmt::join(array.sides, "x"));
  }
  std::vector<std::string> labels;
  array.for_each_item([&](std::span<const char> item) { labels.push_back(label_in(item, array.type)); });
  return labels;
}

ArraySource images_in(const Array& array, const std::optional<Array>& labels, const DataSettings& settings) {
  const std::optional<Shape> shape = image_shape_of(array, settings);
  if (!shape) {
    refuse("{} does not hold images: its size is {}, not NxHxW or NxHxWxC", array.name, fmt::join(array.sides, "x"));
  }
  if (!is_sound(*shape))
    refuse("{} holds images of {}x{}x{}, which is too large", array.name, shape->height, shape->width, shape->channels);
  if (labels && labels->sides[0] != array.sides[0]) {
    refuse("{} has {} images, but {} has {} labels", array.name, array.sides[0], labels->name, labels->sides[0]);
  }
  const bool holds_bytes = array.type.kind == 'u' && array.type.size == 1;
  const auto read = [array, labels, shape = *shape, holds_bytes](const ImageSink& sink) {
    const std::vector<std::string> names = labels ? labels_in(*labels) : std::vector<std::string>();
    const bool is_planar = has_channels_first(array);
    std::vector<float> values;
    std::vector<float> woven_values;
    std::vector<std::uint8_t> woven_bytes;
    std::size_t index = 0;
    array.for_each_item([&](std::span<const char> item) {
      Samples image{shape};
      if (holds_bytes) {
        image.bytes = {reinterpret_cast<const std::uint8_t*>(item.data()), item.size()};
        if (is_planar) image.bytes = interleave(image.bytes, shape.channels, woven_bytes);
      } else {
        convert(item, array.type, values);
        image.values = is_planar ? interleave<float>(values, shape.channels, woven_values) : values;
      }
      sink(labels ? names[index++] : std::string_view(), image);
    });
  };
  return {array.name, Split::train, static_cast<int>(array.sides[0]), *shape, holds_bytes, read};
}

}  // namespace evoconv
