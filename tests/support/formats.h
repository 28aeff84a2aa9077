// Writes the file formats that the readers take.
#pragma once

#include <map>

#include "readers/readers.h"
#include "support/support.h"

namespace evoconv {

using Bytes = std::vector<std::uint8_t>;

/// An image of one colour.
Bytes filled(const Bytes& colour, int pixels);

/// Of one to four channels; the second or the fourth is alpha.
std::string png_bytes(const Shape& shape, const Bytes& pixels);
std::string png_bytes(const Bytes& colour, int side = 8);
std::string png16_bytes(const Shape& shape, const std::vector<std::uint16_t>& samples);

/// Four channels are inverted inks, as Adobe stores them.
std::string jpeg_bytes(const Shape& shape, const Bytes& pixels, int orientation = 0);
std::string jpeg_bytes(const Bytes& colour, int side = 8);

/// Of one channel, and 8 or 16 bits.
std::string tiff_bytes(const Shape& shape, int bits, std::string_view samples);
/// One pixel. In the video range, luma goes from 16 to 235 and chroma up to 240.
std::string ycbcr_tiff_bytes(const Bytes& pixel, bool has_video_range);
std::string bmp_bytes(const Bytes& rgb, int side);

template <class T>
std::string raw_bytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// `shape` is Python's, as in "(3, 2)".
std::string npy_bytes(std::string_view type, std::string_view shape, std::string_view data, bool is_fortran = false);

/// Names with their content. Content that starts with "->" makes a link.
using Entries = std::vector<std::pair<std::string, std::string>>;

/// In the format that the name's extension says.
std::string archive_bytes(const std::string& name, const Entries& entries);
std::string gzip_bytes(const std::string& bytes);

struct Readers : testing::Test {
  [[nodiscard]] Dataset read(const Path& inner = "") const { return read_dataset(folder / inner, options); }
  [[nodiscard]] std::string complaint(const Path& inner = "") const {
    return refusal([&] { (void)read(inner); });
  }
  void write(const Entries& entries) const {
    for (const auto& [name, content] : entries) folder.write(name, content);
  }

  TemporaryFolder folder;
  ReadOptions options{.threads = 2};
};

/// For each image "split class first-byte", in order: what two readings must agree on.
std::vector<std::string> summary_of(const Dataset& data);

}  // namespace evoconv
