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

/// From those of `tables` that give labels for image files. If none does, the list has no files, and its warnings say
/// why. The output of `predict` counts only if the tables `were_named` by the user.
FileList list_label_tables(Tree& tree, std::span<const int> images, std::span<const int> tables,
                           const DataSettings& settings, bool were_named = false);

/// More unreadable files than this point to wrong data, not to a few bad files.
inline constexpr double kMostSkipped = 0.2;

/// Decodes the files. Those that cannot be used are listed as skipped, unless they are too many.
Dataset load_files(Tree& tree, FileList list, const ReadOptions& options);

}  // namespace evoconv
