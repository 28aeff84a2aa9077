#pragma once

#include <cstdint>

namespace evoconv {

/// A batch in parts whose sizes differ by one at most.
struct Shards {
  int batch = 1;
  int count = 1;

  [[nodiscard]] constexpr int start(int shard) const { return static_cast<int>(std::int64_t{batch} * shard / count); }
  [[nodiscard]] constexpr int size(int shard) const { return start(shard + 1) - start(shard); }
  [[nodiscard]] constexpr int largest() const { return (batch + count - 1) / count; }
  /// The shard that holds an image.
  [[nodiscard]] constexpr int of(int image) const {
    return static_cast<int>(((std::int64_t{image} + 1) * count - 1) / batch);
  }
};

}  // namespace evoconv
