// Image files with labels, and the layouts that give them.
#pragma once

#include "readers/files/tree.h"
#include "readers/options.h"

namespace evoconv {

struct LabelledFile {
  int file = 0;  ///< in the tree
  std::string label{};
  Split split = Split::train;
  std::string group{};  ///< what the layout takes --group-by to mean, if anything
};

struct FileList {
  std::vector<LabelledFile> files{};
  std::vector<SkippedFile> skipped{};
  std::vector<std::string> warnings{};
  std::string guessed_column{};  ///< of a table, which gave the labels for want of another
};

/// The files that are images by their content, or that claim to be by their names, in the natural order of their paths.
std::vector<int> find_images(Tree& tree);

/// CLASS/..., SPLIT/CLASS/... or CLASS/SPLIT/..., under any wrapper folders. Nothing if no image is in a class folder.
std::optional<FileList> list_class_folders(const Tree& tree, std::span<const int> images, const DataSettings& settings);

/// From those of `tables` that give labels for image files. Nothing if none does. The output of
/// `predict` counts only if the tables `were_named` by the user.
std::optional<FileList> list_label_tables(Tree& tree, std::span<const int> images, std::span<const int> tables,
                                          const DataSettings& settings, bool were_named = false);

/// Calls `use` on many threads, with a place in `files` and that file's bytes. Returns, for each place, the text of the
/// InputError that reading or using it threw, if any. `progress` is called on the caller's thread.
std::vector<std::string> for_each_file(Tree& tree, std::span<const int> files, int threads,
                                       const std::function<void(int, std::string_view)>& use,
                                       const std::function<void(int)>& progress);

/// More unreadable files than this point to wrong data, not to a few bad files.
inline constexpr double kMostSkipped = 0.2;

/// Decodes the files. Those that cannot be used are listed as skipped, unless they are too many.
Dataset load_files(Tree& tree, FileList list, const ReadOptions& options);

}  // namespace evoconv
