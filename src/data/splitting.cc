#include "data/splitting.h"

#include <fmt/compile.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "base/named_enum.h"
#include "data/hash.h"
#include "evoconv/csv.h"

namespace evoconv {
namespace {

struct Member {
  std::uint64_t hash = 0;  ///< of its group. Each split has its own, so that one holdout does not bias the next
  int place = 0;           ///< among the training images

  auto operator<=>(const Member&) const = default;
};

using ClassCount = std::pair<int, int>;

/// Most groups are one image, so they only view shared lists.
struct Group {
  std::span<const Member> members;
  std::span<ClassCount> class_counts;
  bool is_held = false;

  [[nodiscard]] int count(int label) const {
    return std::ranges::find(class_counts, label, &ClassCount::first)->second;
  }
};

/// Group by group, in the order of their hashes.
std::vector<Member> training_members(const Dataset& data, const Groups& groups, Split salt) {
  const std::vector<int>& train = data[Split::train];
  std::vector hashes(data.images.count(), std::numeric_limits<std::uint64_t>::max());
  for (const int index : train) {
    const std::uint64_t own = data.groups.empty()
                                  ? data.hash(index, salt)
                                  : hash_bytes(std::span(&data.groups[index], 1), static_cast<int>(salt));
    hashes[groups.of_image[index]] = std::min(hashes[groups.of_image[index]], own);
  }
  std::vector<Member> members(train.size());
  for (int place = 0; place < count_of(train); ++place) members[place] = {hashes[groups.of_image[train[place]]], place};
  std::ranges::sort(members);
  return members;
}

/// `room` has a place for each member.
std::vector<Group> groups_of(const Dataset& data, std::span<const Member> members, std::span<ClassCount> room) {
  std::vector<Group> list;
  list.reserve(members.size());
  for (std::size_t first = 0, end = 0; first < members.size(); first = end) {
    auto counts = room.subspan(first, 0);
    for (; end < members.size() && members[end].hash == members[first].hash; ++end) {
      const int label = data.images.labels[data[Split::train][members[end].place]];
      const std::size_t at = std::ranges::find(counts, label, &ClassCount::first) - counts.begin();
      counts = room.subspan(first, std::max(counts.size(), at + 1));
      counts[at] = {label, counts[at].second + 1};
    }
    list.push_back({members.subspan(first, end - first), counts});
  }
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
      } else if (smallest == nullptr || group->members.size() < smallest->members.size()) {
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
  const std::vector<Member> members = training_members(data, groups, split);
  std::vector<ClassCount> room(members.size());
  std::vector<Group> list = groups_of(data, members, room);
  const std::vector<int> counts = data.class_counts(Split::train);
  Picker picker(list, count_of(counts), kept);
  int counted = 0;
  for (int label = 0; label < count_of(counts); ++label) {
    // Rounding the running total, not each class, makes the shares add up.
    const auto before = std::lround(share * counted);
    counted += counts[label];
    picker.pick(label, std::max(1, static_cast<int>(std::lround(share * counted) - before)));
  }
  std::vector<int>& train = data[Split::train];
  for (const Group& group : list) {
    if (!group.is_held) continue;
    for (const Member& member : group.members) data[split].push_back(std::exchange(train[member.place], -1));
  }
  std::erase(train, -1);
  std::ranges::sort(train);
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
  std::vector<std::string> classes(data.classes.size());
  std::ranges::transform(data.classes, classes.begin(), csv_field);
  std::string table = "source,index,class,split\n";
  int index = 0;
  for (const Source& source : data.sources) {
    const std::string name = csv_field(source.name);
    for (int i = 0; i < source.count; ++i, ++index) {
      fmt::format_to(std::back_inserter(table), FMT_COMPILE("{},{},{},{}\n"), name, i,
                     classes[data.images.labels[index]], split_of[index]);
    }
  }
  return table;
}

}  // namespace evoconv
