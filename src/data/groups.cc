#include "data/groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/arithmetic.h"
#include "base/parallel.h"
#include "data/near_copies.h"

namespace evoconv {
namespace {

class DisjointSets {
 public:
  explicit DisjointSets(int count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  int root(int member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  void join(int first, int second) { parents_[root(first)] = root(second); }

  /// The keys are hashes, so their low bits spread evenly over an open table.
  template <class Key>
  void join_equal(std::span<const int> members, Key key_of) {
    std::vector<int> firsts(std::bit_ceil(2 * members.size()), -1);
    for (const int member : members) {
      const std::uint64_t key = key_of(member);
      std::size_t slot = key & (firsts.size() - 1);
      while (firsts[slot] >= 0 && key_of(firsts[slot]) != key) slot = (slot + 1) & (firsts.size() - 1);
      if (firsts[slot] < 0) firsts[slot] = member;
      join(member, firsts[slot]);
    }
  }

  std::vector<int> roots() {
    for (int member = 0; member < count_of(parents_); ++member) parents_[member] = root(member);
    return parents_;
  }

 private:
  std::vector<int> parents_;
};

/// Training, validation and test each need a group.
bool leaves_room_to_split(const std::vector<NearPair>& pairs, int count) {
  constexpr double kLargestShare = 0.8;
  DisjointSets sets(count);
  for (const auto& [first, second] : pairs) sets.join(first, second);
  std::vector<int> sizes(count);
  for (const int root : sets.roots()) ++sizes[root];
  return count - std::ranges::count(sizes, 0) >= std::ssize(kSplits) &&
         std::ranges::max(sizes) <= kLargestShare * count;
}

}  // namespace

Groups find_groups(const Dataset& data, std::span<const int> indices, int threads) {
  DisjointSets relatives(data.images.count());
  relatives.join_equal(indices, [&](int index) { return data.hash(index, Split::train); });
  Groups groups{.copies = relatives.roots()};
  if (!data.groups.empty()) {
    relatives.join_equal(indices, [&](int index) { return data.groups[index]; });
    groups.of_image = groups.relatives = relatives.roots();
    return groups;
  }
  std::vector<std::vector<int>> classes(data.classes.size());
  for (const int index : indices) classes[data.images.labels[index]].push_back(index);
  std::vector<std::vector<NearPair>> pairs(classes.size());
  ThreadPool(threads).balance(count_of(classes), [&](int label) {
    std::ranges::sort(classes[label]);
    pairs[label] = find_near_copies(data.images, classes[label]);
  });
  DisjointSets inseparable = relatives;
  for (int label = 0; label < count_of(classes); ++label) {
    const std::vector<int>& members = classes[label];
    const bool can_split = pairs[label].empty() || leaves_room_to_split(pairs[label], count_of(members));
    for (const auto& [first, second] : pairs[label]) {
      relatives.join(members[first], members[second]);
      if (can_split) inseparable.join(members[first], members[second]);
    }
    if (can_split) continue;
    groups.warnings.push_back(fmt::format(
        "most images of class '{}' are near-copies of each other, like frames of one or two videos, so its scores are "
        "optimistic. Add other scenes, or give --validation and --test",
        data.classes[label]));
  }
  groups.of_image = inseparable.roots();
  groups.relatives = relatives.roots();
  return groups;
}

std::array<int, kSplits.size()> count_shared_with_training(const Dataset& data, std::span<const int> sets) {
  std::vector<bool> is_trained(sets.size());
  std::array<int, kSplits.size()> counts{};
  // Within training, the first of its kind is nobody's copy.
  for (const Split split : kSplits) {
    for (const int index : data[split]) {
      counts[static_cast<int>(split)] += is_trained[sets[index]] ? 1 : 0;
      if (split == Split::train) is_trained[sets[index]] = true;
    }
  }
  return counts;
}

}  // namespace evoconv
