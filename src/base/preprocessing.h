#pragma once

#include <optional>

namespace evoconv {

/// In pixels of the upright image.
struct Crop {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
  bool operator==(const Crop&) const = default;
};

/// The values that become the bytes 0 and 255.
struct ValueRange {
  float low = 0;
  float high = 255;
  bool operator==(const ValueRange&) const = default;
};

/// What is done to an image before it is fitted to the network's input. Training fixes it, and the model records it.
struct Preprocessing {
  std::optional<Crop> crop{};
  std::optional<ValueRange> range{};  ///< of samples that are not bytes; none if training saw only bytes
  bool operator==(const Preprocessing&) const = default;
};

}  // namespace evoconv
