#pragma once

#include "readers/arrays/array_source.h"

namespace evoconv {

/// The type of an array's elements, with NumPy's letters: b, u, i, f, S for bytes of text and U for code points.
struct ElementType {
  char kind = 'u';
  int size = 1;  ///< in bytes
  bool is_big_endian = false;

  [[nodiscard]] bool is_text() const { return kind == 'S' || kind == 'U'; }
  [[nodiscard]] bool is_number() const {
    const bool is_word = size == 1 || size == 2 || size == 4 || size == 8;
    return is_word && (kind == 'u' || kind == 'i' || (kind == 'f' && size > 1) || (kind == 'b' && size == 1));
  }
};

/// An array in a file, of any format that stores it plainly.
struct Array {
  std::string name{};
  ElementType type{};
  std::vector<std::int64_t> sides{};
  bool is_column_major = false;
  Opener open{};  ///< at the first element

  [[nodiscard]] double bytes() const;

  /// Calls `use` with each of the first axis's items, row-major and in this machine's byte order. Refuses an array that
  /// holds less or more than its sides say. Errors, also those of `use`, get the array's name.
  void for_each_item(const std::function<void(std::span<const char>)>& use) const;
};

/// Opens a file, gzipped or not, whose header gives a type and sides. Refuses sides that the file cannot hold. The tree
/// must outlive the array.
Array open_array(Tree& tree, int file, Array (*read_header)(ByteStream&));

/// Nothing if the items are no images: HxW, HxWxC, CxHxW, or flat and either square or of the size that is set.
std::optional<Shape> image_shape_of(const Array& array, const DataSettings& settings);

/// As they were given: text, numbers, or the place of the one in a one-hot row.
std::vector<std::string> labels_in(const Array& array);

/// Refuses an array that holds no images, and labels of another count.
ArraySource images_in(const Array& array, const std::optional<Array>& labels, const DataSettings& settings);

/// From [channel][row][column] to [row][column][channel].
template <class T>
std::span<const T> interleave(std::span<const T> planes, int channels, std::vector<T>& pixels) {
  pixels.resize(planes.size());
  const std::size_t area = planes.size() / channels;
  for (int channel = 0; channel < channels; ++channel) {
    for (std::size_t at = 0; at < area; ++at) pixels[at * channels + channel] = planes[channel * area + at];
  }
  return pixels;
}

}  // namespace evoconv
