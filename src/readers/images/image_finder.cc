#include "readers/images/image_finder.h"

#include <algorithm>

#include "base/text.h"
#include "data/unicode.h"
#include "readers/files/names.h"

namespace evoconv {
namespace {

std::string_view without_extension(std::string_view path) {
  return has_image_extension(path) ? path.substr(0, path.rfind('.')) : path;
}

/// Spreadsheets drop a number's leading zeros.
std::string stem_key(std::string_view path) {
  const std::string_view stem = without_extension(file_name(path));
  const auto number = parse_number<std::uint64_t>(stem);
  return number ? std::to_string(*number) : lower_case(composed(stem));
}

std::string folder_key(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : lower_case(file_name(path.substr(0, slash)));
}

/// How many folders, counted from the file up, two paths have in common.
int shared_folders(std::string_view first, std::string_view second) {
  const std::string one = lower_case(first);
  const std::string other = lower_case(second);
  const auto ours = split_text(one, "/");
  const auto theirs = split_text(other, "/");
  return static_cast<int>(std::mismatch(ours.rbegin() + 1, ours.rend(), theirs.rbegin() + 1, theirs.rend()).first -
                          ours.rbegin());
}

template <class Measure>
void keep_best(std::vector<int>& files, Measure measure) {
  if (files.size() < 2) return;
  const auto best = measure(std::ranges::max(files, {}, measure));
  std::erase_if(files, [&](int file) { return measure(file) < best; });
}

}  // namespace

ImageFinder::ImageFinder(Tree& tree, std::span<const int> images) : tree_(tree), paths_(tree.paths()) {
  for (const int file : images) {
    by_stem_[stem_key(paths_[file])].push_back(file);
    by_path_[paths_[file]] = file;
    folders_.insert(folder_key(paths_[file]));
  }
}

std::vector<int> ImageFinder::find(std::string name, std::string_view table) {
  std::ranges::replace(name, '\\', '/');
  if (file_name(name).empty()) return {};
  const std::string path = (Path(table).parent_path() / name).lexically_normal().string();
  if (const auto exact = by_path_.find(path); exact != by_path_.end()) return {exact->second};
  if (has_image_extension(name) && (path.starts_with('/') || path.starts_with("../"))) {
    if (const auto outside = tree_.reach(path)) return {*outside};
  }
  const auto found = by_stem_.find(stem_key(name));
  if (found == by_stem_.end()) return {};
  std::vector<int> files = found->second;
  keep_best(files, [&](int file) { return shared_folders(paths_[file], name); });
  keep_best(files, [&](int file) { return file_name(paths_[file]) == file_name(name); });
  keep_best(files,
            [&](int file) { return without_extension(file_name(paths_[file])) == without_extension(file_name(name)); });
  keep_best(files, [&](int file) { return paths_[file].starts_with(table.substr(0, table.rfind('/') + 1)); });
  // A file that is missing from its folder is not its namesake in another of this tree's folders.
  const bool is_namesake = name.find('/') != std::string::npos && shared_folders(paths_[files[0]], name) == 1 &&
                           folders_.contains(folder_key(name));
  return is_namesake ? std::vector<int>() : files;
}

std::vector<int> ImageFinder::narrow(std::vector<int> files, std::optional<Split> split, std::string_view label) const {
  const auto folder_of = [&](int file) { return Path(paths_[file]).parent_path(); };
  keep_best(files, [&](int file) {
    return split_in(folder_of(file).string()).value_or(Split::train) == split.value_or(Split::train);
  });
  keep_best(files, [&](int file) { return folder_of(file).filename() == label; });
  return files;
}

}  // namespace evoconv
