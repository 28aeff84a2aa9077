#include "data/sketch.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>

namespace evoconv {
namespace {

std::uint32_t hash_of(std::span<const std::uint8_t> image) {
  return static_cast<std::uint32_t>(XXH3_64bits(image.data(), image.size()));
}

}  // namespace

Sketch sketch_of(const Images& images, std::span<const int> indices, const Sketch& earlier) {
  Sketch sketch = earlier;
  for (const int index : indices) sketch.push_back(hash_of(images.image(index)));
  std::ranges::sort(sketch);
  sketch.erase(std::ranges::unique(sketch).begin(), sketch.end());
  sketch.resize(std::min(sketch.size(), kSketchSize));
  return sketch;
}

int count_sketched(const Sketch& sketch, const Images& images, std::span<const int> indices) {
  double sampled = 0;
  double found = 0;
  for (const int index : indices) {
    const std::uint32_t hash = hash_of(images.image(index));
    if (sketch.size() >= kSketchSize && hash > sketch.back()) continue;
    ++sampled;
    found += std::ranges::binary_search(sketch, hash) ? 1 : 0;
  }
  return found == 0 ? 0 : static_cast<int>(std::lround(found / sampled * static_cast<double>(indices.size())));
}

}  // namespace evoconv
