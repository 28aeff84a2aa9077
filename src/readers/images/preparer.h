#pragma once

#include "data/dataset.h"
#include "readers/images/decoder.h"

namespace evoconv {

/// One image of an array, as [row][column][channel]. One of the two spans is empty.
struct Samples {
  Shape shape{};
  std::span<const std::uint8_t> bytes{};
  std::span<const float> values{};
};

/// The one way from a user's image to a network's input, in training and in prediction.
struct Preparer {
  Shape shape{};
  Preprocessing preprocessing{};

  struct Original {
    Fingerprint fingerprint{};
    Shape shape{};  ///< with one channel if it has no colour
  };

  /// Both throw InputError, with the reason, for an image that cannot be used.
  Original prepare(std::string_view file, std::span<std::uint8_t> input) const;   // NOLINT(modernize-use-nodiscard)
  Original prepare(const Samples& samples, std::span<std::uint8_t> input) const;  // NOLINT(modernize-use-nodiscard)

  /// The same, for when nothing has to be known of the original.
  void fit(const Samples& samples, std::span<std::uint8_t> input) const;
};

/// The part of an image that is used. Throws InputError if the crop is not inside it.
Crop part_of(const Shape& image, const std::optional<Crop>& crop);

}  // namespace evoconv
