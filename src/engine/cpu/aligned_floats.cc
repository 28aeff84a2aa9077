#include "engine/cpu/aligned_floats.h"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <new>

namespace evoconv::cpu {

AlignedFloats allocate_floats(std::ptrdiff_t count) {
  AlignedFloats floats = hwy::AllocateAligned<float>(std::max<std::ptrdiff_t>(count, 1));
  if (!floats) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // Kernels stride across megabytes, which small pages would turn into misses of the address cache.
  constexpr std::size_t kHugePage = 2 << 20;
  void* start = floats.get();
  std::size_t bytes = count * sizeof(float);
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  std::fill_n(floats.get(), count, 0.0F);
  return floats;
}

}  // namespace evoconv::cpu
