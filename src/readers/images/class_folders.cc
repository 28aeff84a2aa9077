#include <algorithm>
#include <map>
#include <set>

#include "base/arithmetic.h"
#include "base/text.h"
#include "data/unicode.h"
#include "readers/files/names.h"
#include "readers/images/file_list.h"

namespace evoconv {
namespace {

/// A folder that holds images. Its leading parts are taken away as they are explained.
struct Place {
  std::vector<std::string_view> parts;
  std::vector<int> files{};
  std::optional<Split> split{};
};
using Places = std::vector<Place>;

Places places_of(const Tree& tree, std::span<const int> images) {
  Places places;
  std::map<std::string_view, int> known;
  for (const int file : images) {
    const std::string_view path = tree.paths()[file];
    const std::string_view folder = path.substr(0, path.size() - file_name(path).size());
    const auto [place, is_new] = known.try_emplace(folder, count_of(places));
    if (is_new) places.push_back({split_text(folder, "/")});
    places[place->second].files.push_back(file);
  }
  return places;
}

/// As test, test1 and test_images are, and test_tube is not.
bool is_held_out(std::string_view folder) {
  return split_in(fmt::format("{}", fmt::join(words_in(folder), ""))).value_or(Split::train) != Split::train;
}

int count_files(const Places& places) {
  int count = 0;
  for (const Place& place : places) count += count_of(place.files);
  return count;
}

class Layout {
 public:
  Layout(const Tree& tree, std::span<const int> images, const DataSettings& settings)
      : tree_(tree), settings_(settings), places_(places_of(tree, images)) {}

  std::optional<FileList> list() && {
    strip_wrappers(places_);
    if (!take_outer_splits()) take_inner_splits();
    leave_out([](const Place& place) { return place.parts.empty(); }, "in no class folder");
    leave_out_unlabelled_splits();
    if (places_.empty()) return std::nullopt;
    const bool is_inner = wants_inner_folder();
    for (const Place& place : places_) {
      const std::string label(is_inner ? place.parts.back() : place.parts.front());
      // A batch, such as a day, is one group across its classes.
      const auto batch = std::span(place.parts).first(place.parts.size() - (is_inner ? 1 : 0));
      const std::string group = settings_.group_by == "folder" ? fmt::format("/{}", fmt::join(batch, "/")) : "";
      for (const int file : place.files)
        list_.files.push_back({file, label, place.split.value_or(Split::train), group});
    }
    return std::move(list_);
  }

 private:
  /// The folders that unpacking leaves around the data. A stray picture beside them changes nothing.
  static void strip_wrappers(Places& places) {
    while (true) {
      std::set<std::string_view> outer;
      bool goes_deeper = false;
      for (const Place& place : places) {
        if (!place.parts.empty()) outer.insert(place.parts[0]);
        goes_deeper = goes_deeper || place.parts.size() > 1;
      }
      if (outer.size() != 1 || !goes_deeper || (!places[0].split && split_named(*outer.begin()))) return;
      for (Place& place : places) {
        if (!place.parts.empty()) place.parts.erase(place.parts.begin());
      }
    }
  }

  /// SPLIT/CLASS. A class can be called "train", but then its folder holds images and not further folders.
  bool take_outer_splits() {
    std::set<Split> mentioned;
    bool is_named = false;
    for (const Place& place : places_) {
      if (place.parts.size() < 2) continue;
      if (const auto split = split_in(place.parts[0])) mentioned.insert(*split);
      is_named = is_named || split_named(place.parts[0]);
    }
    if (!is_named && mentioned.size() < 2) return false;
    const int all = count_files(places_);
    leave_out([](const Place& place) { return place.parts.empty() || !split_in(place.parts[0]); },
              "beside the split folders");
    if (2 * count_files(places_) < all) {
      refuse(
          "{} has a folder named as a split, but most images are outside the splits; if it is a class, put all the "
          "classes into a folder called train",
          tree_.root().string());
    }
    for (Place& place : places_) {
      place.split = split_in(place.parts[0]);
      // As in seg_train/seg_train/forest.
      const bool is_doubled = place.parts.size() > 2 && place.parts[1] == place.parts[0];
      place.parts.erase(place.parts.begin(), place.parts.begin() + (is_doubled ? 2 : 1));
    }
    strip_shared_wrapper();
    return true;
  }

  /// As in train/images/CLASS.
  void strip_shared_wrapper() {
    std::set<std::string_view> outer;
    for (const Place& place : places_) {
      if (place.split == Split::train) outer.insert(place.parts.size() > 1 ? place.parts[0] : "");
    }
    if (outer.size() != 1) return;
    for (Place& place : places_) {
      if (place.parts.size() > 1 && place.parts[0] == *outer.begin()) place.parts.erase(place.parts.begin());
    }
  }

  /// CLASS/SPLIT.
  void take_inner_splits() {
    const auto has_split = [](const Place& place) { return place.parts.size() < 2 || split_named(place.parts[1]); };
    if (!std::ranges::all_of(places_, has_split)) return;
    for (Place& place : places_) {
      if (place.parts.size() < 2) continue;
      place.split = split_named(place.parts[1]);
      place.parts.erase(place.parts.begin() + 1);
    }
  }

  /// A flat test folder among the classes, or a split with one folder that is no class, such as test/unknown.
  void leave_out_unlabelled_splits() {
    leave_out([](const Place& place) { return !place.split && is_held_out(place.parts[0]); }, "unlabelled");
    std::array<std::set<std::string>, kSplits.size()> names;
    for (const Place& place : places_)
      names[static_cast<int>(place.split.value_or(Split::train))].insert(composed(place.parts[0]));
    const auto is_unlabelled = [&](const Place& place) {
      const auto& own = names[static_cast<int>(place.split.value_or(Split::train))];
      return own.size() == 1 && !names[0].empty() && !names[0].contains(composed(place.parts[0])) &&
             !names[0].contains(composed(place.parts.back()));
    };
    if (settings_.labels != "inner") leave_out(is_unlabelled, "unlabelled, or of a class that training lacks");
    if (names[0] == std::set<std::string>{"train"}) places_.clear();
  }

  template <class Predicate>
  void leave_out(Predicate is_left_out, const char* why) {
    Places out;
    std::ranges::copy_if(places_, std::back_inserter(out), is_left_out);
    if (out.empty()) return;
    std::erase_if(places_, is_left_out);
    list_.warnings.push_back(
        fmt::format("{} image(s) are left out as {}, such as {}", count_files(out), why, tree_.name(out[0].files[0])));
  }

  /// Subfolders whose names come back under several folders may well be the classes.
  [[nodiscard]] bool wants_inner_folder() const {
    if (settings_.labels == "inner" || settings_.labels == "outer") return settings_.labels == "inner";
    if (!settings_.labels.empty()) {
      refuse("--labels '{}' names no column, since no table in {} lists its images; for folders it is outer or inner",
             settings_.labels, tree_.root().string());
    }
    std::set<std::string_view> outer;
    std::map<std::string, std::set<std::string_view>> parents;
    for (const Place& place : places_) {
      outer.insert(place.parts[0]);
      if (place.parts.size() > 1) parents[lower_case(place.parts.back())].insert(place.parts[0]);
    }
    if (parents.size() < 2 || std::ranges::all_of(parents, [](const auto& entry) { return entry.second.size() < 2; }))
      return false;
    std::set<std::string_view> inner;
    for (const auto& entry : parents) inner.insert(entry.first);
    refuse(
        "the classes in {} could be the outer folders ({}) or the inner ones ({}); say which with --labels outer or "
        "--labels inner",
        tree_.root().string(), some_of(outer), some_of(inner));
  }

  static std::string some_of(const std::set<std::string_view>& names) {
    constexpr int kShown = 5;
    const auto end = std::next(names.begin(), std::min(kShown, count_of(names)));
    return fmt::format("{}{}", fmt::join(names.begin(), end, ", "), end == names.end() ? "" : ", ...");
  }

  const Tree& tree_;
  const DataSettings& settings_;
  Places places_;
  FileList list_;
};

}  // namespace

std::optional<FileList> list_class_folders(const Tree& tree, std::span<const int> images,
                                           const DataSettings& settings) {
  return Layout(tree, images, settings).list();
}

}  // namespace evoconv
