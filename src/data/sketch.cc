#include "data/sketch.h"

#include <algorithm>
#include <cmath>

#include "data/hash.h"

namespace evoconv {
namespace {

std::uint32_t hash_of(std::span<const std::uint8_t> image) { return static_cast<std::uint32_t>(hash_bytes(image)); }

}  // namespace

Sketch sketch_of(const Images& images, std::span<const int> indices, const Sketch& earlier) {
  Sketch sketch = earlier;
  for (const int index : indices) {
    const std::uint32_t hash = hash_of(images.image(index));
    if (sketch.size() >= kSketchSize && hash > sketch.back()) continue;
    const auto place = std::ranges::lower_bound(sketch, hash);
    if (place == sketch.end() || *place != hash) sketch.insert(place, hash);
    sketch.resize(std::min(sketch.size(), kSketchSize));
  }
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
