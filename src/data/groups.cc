#include "data/groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "base/arithmetic.h"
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

  template <class Key>
  void join_equal(std::span<const int> members, Key key_of) {
    std::unordered_map<std::uint64_t, int> firsts(members.size());
    for (const int member : members) join(member, firsts.try_emplace(key_of(member), member).first->second);
  }

 private:
  std::vector<int> parents_;
};

/// Training, validation and test each need a group.
bool leaves_room_to_split(const std::vector<NearPair>& pairs, int count) {
  constexpr double kLargestShare = 0.8;
  DisjointSets sets(count);
  for (const auto& [first, second] : pairs) sets.join(first, second);
  std::unordered_map<int, int> sizes;
  int largest = 0;
  for (int i = 0; i < count; ++i) largest = std::max(largest, ++sizes[sets.root(i)]);
  return sizes.size() >= kSplits.size() && largest <= kLargestShare * count;
}

Groups join_images(const Dataset& data, std::span<const int> indices, bool must_split) {
  DisjointSets sets(data.images.count());
  sets.join_equal(indices, [&](int index) { return data.hash(index, Split::train); });
  Groups groups;
  if (!data.groups.empty()) {
    sets.join_equal(indices, [&](int index) { return data.groups[index]; });
  } else {
    std::vector<std::vector<int>> classes(data.classes.size());
    for (const int index : indices) classes[data.images.labels[index]].push_back(index);
    for (int label = 0; label < count_of(classes); ++label) {
      std::vector<int>& members = classes[label];
      std::ranges::sort(members);
      const std::vector<NearPair> pairs = find_near_copies(data.images, members);
      if (!must_split || pairs.empty() || leaves_room_to_split(pairs, count_of(members))) {
        for (const auto& [first, second] : pairs) sets.join(members[first], members[second]);
      } else {
        groups.warnings.push_back(fmt::format(
            "most images of class '{}' are near-copies of each other, like frames of one or two videos, so its scores "
            "are optimistic. Add other scenes, or give --validation and --test",
            data.classes[label]));
      }
    }
  }
  for (int index = 0; index < data.images.count(); ++index) groups.of_image.push_back(sets.root(index));
  return groups;
}

template <class Key>
std::array<int, kSplits.size()> count_shared(const Dataset& data, Key key_of) {
  std::unordered_set<std::uint64_t> trained(data[Split::train].size());
  for (const int index : data[Split::train]) trained.insert(key_of(index));
  std::array<int, kSplits.size()> counts{};
  // Within training, the first of its kind is nobody's copy.
  counts[0] = count_of(data[Split::train]) - count_of(trained);
  for (const Split split : {Split::validation, Split::test}) {
    for (const int index : data[split]) counts[static_cast<int>(split)] += trained.contains(key_of(index)) ? 1 : 0;
  }
  return counts;
}

}  // namespace

Groups find_groups(const Dataset& data, std::span<const int> indices) { return join_images(data, indices, true); }

std::array<int, kSplits.size()> count_copies_of_training(const Dataset& data) {
  return count_shared(data, [&](int index) { return data.hash(index, Split::train); });
}

std::array<int, kSplits.size()> count_relatives_of_training(const Dataset& data) {
  std::vector<int> all;
  for (const Split split : kSplits) all.insert(all.end(), data[split].begin(), data[split].end());
  const Groups groups = join_images(data, all, false);
  return count_shared(data, [&](int index) { return groups.of_image[index]; });
}

}  // namespace evoconv
