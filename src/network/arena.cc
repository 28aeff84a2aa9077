#include "network/arena.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace evoconv {

ArenaPlan plan_arena(const std::vector<Lifetime>& buffers) {
  std::vector<int> largest_first(buffers.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::ranges::stable_sort(largest_first, std::greater(), [&](int i) { return buffers[i].size; });

  ArenaPlan plan{std::vector<std::int64_t>(buffers.size())};
  const auto offset_of = [&](int i) { return plan.offsets[i]; };
  std::vector<int> placed;  // by offset
  for (const int i : largest_first) {
    std::int64_t offset = 0;
    for (const int other : placed) {
      if (buffers[other].last < buffers[i].first || buffers[i].last < buffers[other].first) continue;
      if (offset + buffers[i].size <= plan.offsets[other]) break;
      offset = std::max(offset, plan.offsets[other] + buffers[other].size);
    }
    plan.offsets[i] = offset;
    plan.size = std::max(plan.size, offset + buffers[i].size);
    placed.insert(std::ranges::upper_bound(placed, offset, {}, offset_of), i);
  }
  return plan;
}

}  // namespace evoconv
