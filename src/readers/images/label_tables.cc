// From tables of labels to a list of files.
#include <algorithm>
#include <map>
#include <set>

#include "base/arithmetic.h"
#include "base/json.h"
#include "base/text.h"
#include "readers/files/names.h"
#include "readers/images/file_list.h"
#include "readers/images/label_table.h"

namespace evoconv {
namespace {

/// A label in another encoding, or two spellings of one, would silently become a class of its own.
void check_spelling(const std::set<std::string>& labels) {
  std::map<std::string, std::string> spellings;
  for (const std::string& label : labels) {
    try {
      (void)Json(label).dump();
    } catch (const Json::type_error&) {
      refuse("is not UTF-8 text; save it as \"CSV UTF-8\"");
    }
    // Single letters are often classes in both cases.
    const auto number = parse_number<double>(label);
    const std::string key = number ? fmt::format("{}", *number) : label.size() > 1 ? lower_case(label) : label;
    if (const auto [known, is_new] = spellings.try_emplace(key, label); !is_new) {
      refuse("has both '{}' and '{}' as labels; spell one class one way, and two classes clearly apart", known->second,
             label);
    }
  }
}

class Collector {
 public:
  Collector(Tree& tree, std::span<const int> images, const DataSettings& settings)
      : tree_(tree), images_(images), settings_(settings), finder_(tree, images) {}

  void add_table(int file, bool was_named) {
    const std::string path = tree_.paths()[file];
    std::optional<LabelTable> table = LabelTable::read(unzipped(tree_.open(file))->take(kMostFileBytes), path, finder_);
    const auto explain = [&](const char* why) {
      unused_.push_back(fmt::format("{} gives no labels, since {}", tree_.name(file), why));
    };
    if (!table) return explain("it does not have a column of these images' names beside another column");
    if (table->is_prediction() && !was_named) return;
    if (!table->choose_columns(settings_)) return explain("none of its other columns could hold them");
    const std::string guess = table->guessed_column();
    // A test table whose spare column is not the training table's has no labels.
    if (split_in(path) == Split::test && !files_.empty() && !guess.empty() && guess != list_.guessed_column) return;
    list_.guessed_column = guess;
    for (const LabelTable::Row& row : table->rows()) {
      if (!table->image(row).empty()) add_row(*table, row, path);
    }
    if (files_.empty()) explain("no row has both a label and an image that is there");
    check_spelling(labels_);
  }

  FileList finish() && {
    if (files_.empty()) return {.warnings = std::move(unused_)};
    std::vector<int> unlisted;
    std::ranges::copy_if(images_, std::back_inserter(unlisted),
                         [&](int file) { return !files_.contains(tree_.paths()[file]); });
    if (!unlisted.empty()) {
      list_.warnings.push_back(
          fmt::format("{} image(s) are left out as unlabelled, such as {}", unlisted.size(), tree_.name(unlisted[0])));
    }
    for (auto& [path, file] : files_) list_.files.push_back(std::move(file));
    return std::move(list_);
  }

 private:
  void add_row(const LabelTable& table, const LabelTable::Row& row, const std::string& table_path) {
    const std::string name = table.image(row);
    const std::string label = table.label(row);
    if (label.find_first_of("\r\n") != std::string::npos)
      refuse("has a line break in the label of {}; is a quote left open?", name);
    std::optional<Split> split = table.split(row);
    if (!split) split = split_in(table_path);
    const std::vector<int> found = finder_.narrow(finder_.find(name, table_path), split, label);
    if (found.size() > 1) {
      refuse("names '{}', which could be {} or {}; give its folder and extension", name, tree_.name(found[0]),
             tree_.name(found[1]));
    }
    if (found.empty()) return list_.skipped.push_back({name, fmt::format("named in {}, but not found", table_path)});
    const std::string& path = tree_.paths()[found[0]];
    const std::string folder = Path(path).parent_path().string();
    if (!split) {
      for (const std::string_view part : split_text(folder, "/"))
        split = part != label && split_named(part) ? split_named(part) : split;
    }
    if (label.empty()) {
      if (split != Split::test)
        list_.skipped.push_back({tree_.name(found[0]), fmt::format("has no label in {}", table_path)});
      return;
    }
    const LabelledFile file{found[0], label, split.value_or(Split::train),
                            settings_.group_by == "folder" ? "/" + folder : table.group(row)};
    const auto [known, is_new] = files_.try_emplace(path, file);
    if (known->second.label != label) {
      refuse("labels {} as '{}', and it is also labelled '{}'; an image has one class", name, label,
             known->second.label);
    }
    // A table of all images may stand beside those of the splits.
    known->second.split = std::max(known->second.split, file.split);
    labels_.insert(label);
  }

  Tree& tree_;
  std::span<const int> images_;
  const DataSettings& settings_;
  ImageFinder finder_;
  std::map<std::string, LabelledFile, bool (*)(std::string_view, std::string_view)> files_{natural_less};
  std::set<std::string> labels_;
  std::vector<std::string> unused_;  ///< why tables gave nothing, which matters only if all did
  FileList list_;
};

}  // namespace

FileList list_label_tables(Tree& tree, std::span<const int> images, std::span<const int> tables,
                           const DataSettings& settings, bool were_named) {
  if (tables.empty()) return {};
  Collector collector(tree, images, settings);
  std::vector ordered(tables.begin(), tables.end());
  std::ranges::stable_sort(ordered, {}, [&](int file) { return split_in(tree.paths()[file]) == Split::test; });
  for (const int file : ordered) naming(tree.name(file), [&] { collector.add_table(file, were_named); });
  return std::move(collector).finish();
}

}  // namespace evoconv
