#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/shape.h"
#include "readers/images/value_range.h"

namespace evoconv {

inline constexpr std::int64_t kMostPixels = 128'000'000;
inline constexpr std::int64_t kLongestImageSide = 1 << 16;
inline constexpr std::size_t kImageHead = 18;

/// [row][column][channel] bytes: one channel for grey, three for colour.
struct Picture {
  explicit Picture(const Shape& own) : shape(own), pixels(own.size()) {}

  Shape shape;
  std::vector<std::uint8_t> pixels;
};

struct DecodeOptions {
  double scale = 1;                   ///< a decoder that can may shrink the image this far
  std::optional<ValueRange> range{};  ///< by default, all that the type holds, or 0..1 for floats
  RangeSurvey* survey = nullptr;      ///< sees the samples that are not bytes
};

/// One image file, whose header has been read. Faults are InputErrors that give the reason.
class Decoder {
 public:
  virtual ~Decoder() = default;

  /// At full size, and the right way up.
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] bool is_deep() const { return is_deep_; }
  /// Whether its samples are deep, and not 16-bit words.
  [[nodiscard]] bool is_real() const { return is_real_; }
  [[nodiscard]] bool can_shrink() const { return can_shrink_; }

  /// Upright, and with any transparency on mid grey. Call it once.
  Picture decode(const DecodeOptions& options);

 protected:
  /// Refuses an image over the limits.
  void set_size(bool is_grey, std::int64_t height, std::int64_t width);
  /// Takes the orientation from a TIFF structure after "Exif\0\0".
  void read_exif(std::string_view block);
  virtual Picture decode_as_stored(const DecodeOptions& options) = 0;

  Shape stored_;
  int orientation_ = 1;
  bool is_deep_ = false;
  bool is_real_ = false;
  bool can_shrink_ = false;
};

/// Whether a file that starts so is in a format that `open_image` takes.
bool is_image(std::string_view head);

/// Tells the formats apart by content. The bytes must outlive the decoder.
std::unique_ptr<Decoder> open_image(std::string_view bytes);

std::unique_ptr<Decoder> open_jpeg(std::string_view bytes);
std::unique_ptr<Decoder> open_png(std::string_view bytes);
/// TIFF, WebP, GIF and BMP.
std::unique_ptr<Decoder> open_with_vips(std::string_view bytes);

/// How the samples of a pixel are laid out. The picture's channels come first.
struct Bands {
  int count = 1;
  int alpha = -1;  ///< its place, if there is one
};

/// Fills the picture's rows from `first_row` on. T is a byte, a 16-bit word or a float.
template <class T>
void paint(Picture& picture, int first_row, std::span<const T> samples, const Bands& bands,
           const DecodeOptions& options);

/// The same from four inks, of which 255 is none.
void paint_inks(Picture& picture, int first_row, std::span<const std::uint8_t> samples);

}  // namespace evoconv
