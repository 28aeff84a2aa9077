#include "readers/images/tiff_colours.h"

#include <algorithm>

#include "readers/images/value_range.h"

namespace evoconv {
namespace {

/// The tags of the first image, in a TIFF or a BigTIFF of either byte order.
class Directory {
 public:
  explicit Directory(std::string_view file) : file_(file), word_(number(2, 2) == 43 ? 8 : 4) {}

  /// Its first values, if the tag is there and they are shorts, longs or rationals.
  template <std::size_t count>
  [[nodiscard]] std::array<float, count> values(std::uint64_t tag, std::array<float, count> fallback) const {
    constexpr int kShort = 3;
    constexpr int kRational = 5;
    const std::uint64_t start = number(word_, word_);
    const int count_size = word_ == 8 ? 8 : 2;
    std::uint64_t entry = start + count_size;
    for (std::uint64_t left = number(start, count_size); left > 0 && entry < file_.size();
         --left, entry += 4 + 2 * word_) {
      const std::uint64_t type = number(entry + 2, 2);
      const std::uint64_t held = number(entry + 4, word_);
      if (number(entry, 2) != tag || type < kShort || type > kRational || held < count) continue;
      const int size = 2 << (type - kShort);
      std::uint64_t at = entry + 4 + word_;
      if (held > static_cast<std::uint64_t>(word_ / size)) at = number(at, word_);
      for (float& value : fallback) {
        value = static_cast<float>(number(at, std::min(size, 4)));
        if (type == kRational) value /= static_cast<float>(std::max<std::uint64_t>(number(at + 4, 4), 1));
        at += size;
      }
      break;
    }
    return fallback;
  }

 private:
  /// Zero outside the file.
  [[nodiscard]] std::uint64_t number(std::uint64_t at, int size) const {
    if (at > file_.size() || file_.size() - at < static_cast<std::size_t>(size)) return 0;
    std::uint64_t value = 0;
    for (int i = 0; i < size; ++i)
      value = value << 8U | static_cast<std::uint8_t>(file_[at + (file_[0] == 'M' ? i : size - 1 - i)]);
    return value;
  }

  std::string_view file_;
  int word_;
};

}  // namespace

void YCbCr::to_rgb(std::span<std::uint8_t> pixels) const {
  const auto [red_share, green_share, blue_share] = luma_shares;
  const Quantiser byte_of(kByteRange);
  for (std::size_t at = 0; at + 2 < pixels.size(); at += 3) {
    const auto level = [&](std::size_t channel, float range) {
      const float black = black_and_white[2 * channel];
      return (static_cast<float>(pixels[at + channel]) - black) * range / (black_and_white[2 * channel + 1] - black);
    };
    const float luma = level(0, 255);
    const float blue = luma + level(1, 127) * (2 - 2 * blue_share);
    const float red = luma + level(2, 127) * (2 - 2 * red_share);
    pixels[at] = byte_of(red);
    pixels[at + 1] = byte_of((luma - red_share * red - blue_share * blue) / green_share);
    pixels[at + 2] = byte_of(blue);
  }
}

std::optional<YCbCr> unconverted_ycbcr(std::string_view file) {
  enum Tag : std::uint16_t {
    compression = 259,
    photometric = 262,
    coefficients = 529,
    subsampling = 530,
    reference = 532
  };
  constexpr float kYCbCr = 6;
  constexpr float kOldJpeg = 6;
  constexpr float kJpeg = 7;
  if (!file.starts_with("II") && !file.starts_with("MM")) return std::nullopt;
  const Directory tags(file);
  const float method = tags.values<1>(compression, {1})[0];
  // libvips refuses subsampled chroma, or in later versions converts it.
  if (tags.values<1>(photometric, {0})[0] != kYCbCr || method == kOldJpeg || method == kJpeg ||
      tags.values<2>(subsampling, {2, 2}) != std::array{1.0F, 1.0F}) {
    return std::nullopt;
  }
  return YCbCr{tags.values(coefficients, YCbCr().luma_shares), tags.values(reference, YCbCr().black_and_white)};
}

}  // namespace evoconv
