#pragma once

#include <cstdint>
#include <vector>

namespace evoconv {

/// A buffer that is in use from step `first` to step `last`, both included.
struct Lifetime {
  std::int64_t size = 0;
  int first = 0;
  int last = 0;
};

struct ArenaPlan {
  std::vector<std::int64_t> offsets;
  std::int64_t size = 0;
};

/// Places buffers in one block of memory, so that those in use at the same step never overlap.
ArenaPlan plan_arena(const std::vector<Lifetime>& buffers);

}  // namespace evoconv
