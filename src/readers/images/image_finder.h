#pragma once

#include <unordered_map>
#include <unordered_set>

#include "data/dataset.h"
#include "readers/files/tree.h"

namespace evoconv {

/// Finds the image that a table's cell names: by a whole or partial path, with either slash, in any case, and with or
/// without its extension.
class ImageFinder {
 public:
  /// The tree must outlive the finder.
  ImageFinder(Tree& tree, std::span<const int> images);

  /// The files that fit best; several if the name is ambiguous. `table` is the path of the table in the tree.
  std::vector<int> find(std::string name, std::string_view table);

  /// Of several, those in the folder of that split or class.
  [[nodiscard]] std::vector<int> narrow(std::vector<int> files, std::optional<Split> split,
                                        std::string_view label) const;

 private:
  Tree& tree_;
  std::unordered_map<std::string, std::vector<int>> by_stem_;
  std::unordered_map<std::string_view, int> by_path_;
  std::unordered_set<std::string> folders_;  ///< the last part of each, in lower case
  std::vector<std::string> paths_;           ///< the tree's own move when it grows
};

}  // namespace evoconv
