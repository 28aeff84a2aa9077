#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/dataset.h"

namespace evoconv {

/// The smallest hashes of a set of images, in order: enough to tell later how many of some other images were in it.
using Sketch = std::vector<std::uint32_t>;

inline constexpr std::size_t kSketchSize = 512;

/// A sketch of the union of `earlier` and these images.
Sketch sketch_of(const Images& images, std::span<const int> indices, const Sketch& earlier = {});

/// Exact if the sketched set was smaller than kSketchSize, and otherwise an estimate from a sample.
int count_sketched(const Sketch& sketch, const Images& images, std::span<const int> indices);

}  // namespace evoconv
