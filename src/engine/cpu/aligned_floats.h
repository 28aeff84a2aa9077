#pragma once

#include <hwy/aligned_allocator.h>

#include <cstddef>

namespace evoconv::cpu {

using AlignedFloats = hwy::AlignedFreeUniquePtr<float[]>;

/// Zeroed. Throws std::bad_alloc.
AlignedFloats allocate_floats(std::ptrdiff_t count);

}  // namespace evoconv::cpu
