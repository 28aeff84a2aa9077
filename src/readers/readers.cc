#include "readers/readers.h"

#include <algorithm>
#include <set>

#include "base/arithmetic.h"
#include "base/text.h"
#include "readers/arrays/npy.h"
#include "readers/download.h"
#include "readers/files/names.h"
#include "readers/images/file_list.h"

namespace evoconv {
namespace {

namespace fs = std::filesystem;

std::vector<int> tables_among(const Tree& tree, std::span<const int> files) {
  std::vector<int> tables;
  std::ranges::copy_if(files, std::back_inserter(tables), [&](int file) {
    const std::string name = lower_case(file_name(tree.paths()[file]));
    // A competition's sample submission gives every test image one made-up label.
    return (extension_of(name) == "csv" || extension_of(name) == "tsv") && name.find("submission") == std::string::npos;
  });
  return tables;
}

std::optional<Dataset> read_arrays(Tree& tree, std::span<const int> files, std::span<const int> tables,
                                   const ReadOptions& options) {
  ArraySources sources;
  for (const auto find : {find_idx, find_cifar, find_numpy}) {
    if (sources.empty()) sources = find(tree, files, options.settings);
  }
  if (sources.empty()) sources = find_pixel_rows(tree, tables, options.settings);
  return sources.empty() ? std::nullopt : std::optional(load_arrays(sources, options));
}

/// A table of, say, photographers must not silently take the place of class folders.
void check_against_folders(const Tree& tree, const FileList& list) {
  std::set<std::pair<std::string, std::string>> pairs;
  std::set<std::string> folders;
  std::set<std::string> labels;
  for (const LabelledFile& file : list.files) {
    const std::string folder = Path(tree.paths()[file.file]).parent_path().filename().string();
    if (split_in(folder)) continue;
    pairs.emplace(*folders.insert(folder).first, *labels.insert(file.label).first);
  }
  if (list.guessed_column.empty() || folders.size() < 2 ||
      (pairs.size() == folders.size() && pairs.size() == labels.size()))
    return;
  refuse(
      "the classes in {} could be its folders, such as {}, or a table's column '{}', such as {}; say which with "
      "--labels outer or --labels '{}'",
      tree.root().string(), *folders.begin(), list.guessed_column, *labels.begin(), list.guessed_column);
}

/// If it finds no files, its warnings say why the tables gave none.
FileList list_files(Tree& tree, std::span<const int> images, std::span<const int> tables,
                    const DataSettings& settings) {
  if (images.empty()) return {};
  const bool wants_folders = settings.labels == "outer" || settings.labels == "inner";
  FileList list = wants_folders ? FileList() : list_label_tables(tree, images, tables, settings);
  if (!list.files.empty()) {
    if (settings.labels.empty()) check_against_folders(tree, list);
    return list;
  }
  std::optional<FileList> folders = list_class_folders(tree, images, settings);
  if (!folders) return list;
  for (const std::string& reason : list.warnings)
    folders->warnings.push_back(reason + ", so the folders are the classes");
  return std::move(*folders);
}

std::optional<Dataset> read_tree(Tree& tree, const ReadOptions& options, bool may_descend = true) {
  // Fewer pictures than this beside arrays are only previews.
  constexpr int kFewImages = 20;
  const std::vector<int> images = find_images(tree);
  std::vector<bool> is_picture(tree.count());
  for (const int file : images) is_picture[file] = true;
  std::vector<int> others = tree.all_files();
  std::erase_if(others, [&](int file) { return is_picture[file]; });
  if (!tree.is_sequential()) std::ranges::sort(others, {}, [&](int file) { return tree.paths()[file]; });
  const std::vector<int> tables = tables_among(tree, others);

  if (count_of(images) < kFewImages) {
    if (auto data = read_arrays(tree, others, {}, options)) return data;
  }
  FileList list = list_files(tree, images, tables, options.settings);
  if (!list.files.empty()) return load_files(tree, std::move(list), options);
  if (auto data = read_arrays(tree, others, tables, options)) return data;
  std::erase_if(others, [&](int file) { return !is_archive(tree.head(file, kArchiveHead)); });
  if (others.size() != 1 || !may_descend) {
    if (!list.warnings.empty()) refuse("{}; and no image is in a class folder", fmt::join(list.warnings, "; "));
    return std::nullopt;
  }
  const int file = others[0];
  return read_tree(*open_archive(tree.name(file), [&] { return tree.open(file); }, tree.size(file)), options, false);
}

/// The one name that a file of images and its file of labels have in common.
std::string family_of(std::string_view path) {
  std::vector<std::string> words = words_in(file_name(path));
  std::erase_if(words, [](const std::string& word) {
    return names_labels(word) || word == "x" || word == "images" || word == "data" || word == "gz" ||
           word.starts_with("idx");
  });
  return fmt::format("{}", fmt::join(words, " "));
}

/// A file that needs its neighbours: one half of a pair of arrays, or a table.
std::optional<Dataset> read_single_file(const Path& path, const ReadOptions& options) {
  const std::string name = path.filename().string();
  std::shared_ptr<Tree> tree = open_folder(path.parent_path(), false);
  const auto place_in = [&](Tree& folder) {
    const auto found = std::ranges::find(folder.paths(), name);
    return found != folder.paths().end() ? static_cast<int>(found - folder.paths().begin())
                                         : folder.reach(name).value_or(-1);
  };
  int file = place_in(*tree);
  if (file < 0 || is_image(tree->head(file, kImageHead))) return std::nullopt;
  std::vector<int> family = tree->all_files();
  std::erase_if(family, [&](int other) {
    return family_of(tree->paths()[other]) != family_of(name) && !tree->paths()[other].ends_with(".txt");
  });
  if (auto data = read_arrays(*tree, family, std::array{file}, options)) return data;
  if (tree->head(file, 1 << 10).find('\0') != std::string::npos && tables_among(*tree, std::array{file}).empty())
    return std::nullopt;
  tree = open_folder(path.parent_path());
  file = place_in(*tree);
  FileList list = list_label_tables(*tree, find_images(*tree), std::array{file}, options.settings, true);
  return list.files.empty() ? std::nullopt : std::optional(load_files(*tree, std::move(list), options));
}

Dataset read_any(Path path, const ReadOptions& options) {
  if (!fs::exists(path)) {
    const std::optional<PublishedData> published = published_data(path.string());
    if (!published) refuse("cannot read {}: there is no such file or folder", path.string());
    path = cache_folder() / published->name;
    download(*published, path, options);
    if (published->files.size() == 1) path /= published->files[0].name;
  }
  const std::shared_ptr<Tree> tree = open_tree(path);
  if (auto data = tree ? read_tree(*tree, options) : read_single_file(path, options)) return std::move(*data);
  refuse(
      "found no labelled images in {}. Give a folder of images for each class, a CSV of file names and labels beside "
      "the images, a CSV of a label and a square of pixels a row, NumPy, IDX or CIFAR files, or an archive of any of "
      "these",
      path.string());
}

}  // namespace

std::shared_ptr<Tree> open_tree(const Path& path) {
  if (fs::is_directory(path)) return open_folder(path);
  const std::shared_ptr<Tree> single = open_files({path});
  if (!is_archive(single->head(0, kArchiveHead))) return nullptr;
  return open_archive(path, [path] { return open_file(path); }, single->size(0));
}

Dataset read_dataset(const Path& path, const ReadOptions& options) {
  try {
    Dataset data = read_any(path, options);
    if (data[Split::train].empty()) {
      std::swap(data[Split::train], data[data[Split::validation].empty() ? Split::test : Split::validation]);
    }
    return data;
  } catch (const fs::filesystem_error& error) {
    refuse("cannot read {}: {}", error.path1().string(), error.code().message());
  }
}

}  // namespace evoconv
