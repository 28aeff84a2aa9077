#include "data/splitting.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/arithmetic.h"
#include "base/named_enum.h"
#include "evoconv/csv.h"

namespace evoconv {
namespace {

struct Group {
  /// Each split has its own, so that one holdout does not bias the next.
  std::uint64_t hash = std::numeric_limits<std::uint64_t>::max();
  std::vector<int> images;
  std::vector<std::pair<int, int>> class_counts;
  bool is_held = false;

  [[nodiscard]] int count(int label) const {
    return std::ranges::find(class_counts, label, &std::pair<int, int>::first)->second;
  }
};

/// In the order of their hashes.
std::vector<Group> training_groups(const Dataset& data, const Groups& groups, Split salt) {
  std::unordered_map<int, int> places;
  std::vector<Group> list;
  for (const int index : data[Split::train]) {
    const auto [place, is_new] = places.try_emplace(groups.of_image[index], count_of(list));
    Group& group = is_new ? list.emplace_back() : list[place->second];
    const std::uint64_t hash =
        data.groups.empty() ? data.hash(index, salt)
                            : XXH3_64bits_withSeed(&data.groups[index], sizeof hash, static_cast<XXH64_hash_t>(salt));
    group.hash = std::min(group.hash, hash);
    group.images.push_back(index);
    const int label = data.images.labels[index];
    const auto known = std::ranges::find(group.class_counts, label, &std::pair<int, int>::first);
    ++(known == group.class_counts.end() ? group.class_counts.emplace_back(label, 0) : *known).second;
  }
  std::ranges::sort(list, {}, &Group::hash);
  return list;
}

class Picker {
 public:
  Picker(std::vector<Group>& groups, int classes, int kept) : kept_(kept), classes_(classes) {
    for (Group& group : groups) {
      for (const auto& [label, count] : group.class_counts) {
        classes_[label].groups.push_back(&group);
        ++classes_[label].groups_left;
      }
    }
  }

  void pick(int label, int wanted) {
    Class& own = classes_[label];
    Group* smallest = nullptr;
    for (Group* group : own.groups) {
      if (own.held >= wanted) return;
      if (!can_take(*group)) continue;
      if (own.held + group->count(label) <= 2 * wanted) {
        take(*group);
      } else if (smallest == nullptr || group->images.size() < smallest->images.size()) {
        smallest = group;
      }
    }
    if (2 * own.held < wanted && smallest != nullptr && can_take(*smallest)) take(*smallest);
  }

 private:
  struct Class {
    std::vector<Group*> groups;
    int groups_left = 0;
    int held = 0;
  };

  [[nodiscard]] bool can_take(const Group& group) const {
    const auto has_spare = [&](const auto& entry) { return classes_[entry.first].groups_left > kept_; };
    return !group.is_held && std::ranges::all_of(group.class_counts, has_spare);
  }

  void take(Group& group) {
    group.is_held = true;
    for (const auto& [label, count] : group.class_counts) {
      --classes_[label].groups_left;
      classes_[label].held += count;
    }
  }

  int kept_;
  std::vector<Class> classes_;
};

}  // namespace

void hold_out(Dataset& data, Split split, const Holdout& holdout, const Groups& groups, int kept) {
  double share = holdout.share;
  if (holdout.most > 0) share = std::min(share, holdout.most / static_cast<double>(data[Split::train].size()));
  if (share == 0) return;
  std::vector<Group> list = training_groups(data, groups, split);
  const std::vector<int> counts = data.class_counts(Split::train);
  Picker picker(list, count_of(counts), kept);
  int counted = 0;
  for (int label = 0; label < count_of(counts); ++label) {
    // Rounding the running total, not each class, makes the shares add up.
    const auto before = std::lround(share * counted);
    counted += counts[label];
    picker.pick(label, std::max(1, static_cast<int>(std::lround(share * counted) - before)));
  }
  data[Split::train].clear();
  for (const Group& group : list) {
    std::ranges::copy(group.images, std::back_inserter(data[group.is_held ? split : Split::train]));
  }
  std::ranges::sort(data[Split::train]);
}

void interleave_classes(Dataset& data, Split split) {
  std::vector<std::vector<std::pair<std::uint64_t, int>>> classes(data.classes.size());
  for (const int index : data[split])
    classes[data.images.labels[index]].emplace_back(data.hash(index, Split::train), index);
  std::vector<std::pair<double, int>> ranked;
  for (auto& images : classes) {
    std::ranges::sort(images);
    for (int i = 0; i < count_of(images); ++i)
      ranked.emplace_back(static_cast<double>(i) / count_of(images), images[i].second);
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, int>::first);
  std::ranges::transform(ranked, data[split].begin(), &std::pair<double, int>::second);
}

std::string split_table(const Dataset& data) {
  std::vector<std::string_view> split_of(data.images.count(), "unused");
  for (const Split split : kSplits) {
    for (const int index : data[split]) split_of[index] = name_of(split);
  }
  std::string table = "source,index,class,split\n";
  int index = 0;
  for (const Source& source : data.sources) {
    const std::string name = csv_field(source.name);
    for (int i = 0; i < source.count; ++i, ++index) {
      fmt::format_to(std::back_inserter(table), "{},{},{},{}\n", name, i,
                     csv_field(data.classes[data.images.labels[index]]), split_of[index]);
    }
  }
  return table;
}

}  // namespace evoconv
