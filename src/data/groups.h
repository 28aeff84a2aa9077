#pragma once

#include <string>
#include <vector>

#include "data/dataset.h"

namespace evoconv {

/// Each list gives, for every image, the index of one member of its set, which is the same for all members.
struct Groups {
  std::vector<int> of_image{};   ///< the images that must stay on one side of a split
  std::vector<int> copies{};     ///< exact ones
  std::vector<int> relatives{};  ///< as `of_image`, even where that leaves a class impossible to split
  std::vector<std::string> warnings{};
};

/// Joins, among `indices`, exact copies and the user's groups. Without the latter it also joins near-copies and runs of
/// video frames.
Groups find_groups(const Dataset& data, std::span<const int> indices, int threads = 1);

/// How many images of each split are in one of these sets with a training image.
std::array<int, kSplits.size()> count_shared_with_training(const Dataset& data, std::span<const int> sets);

}  // namespace evoconv
