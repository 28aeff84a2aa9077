#pragma once

#include <string>
#include <vector>

#include "data/dataset.h"

namespace evoconv {

/// Images that must stay on one side of a split.
struct Groups {
  std::vector<int> of_image;  ///< the index of one member, the same for all
  std::vector<std::string> warnings{};
};

/// Joins, among `indices`, exact copies and the user's groups. Without the latter it also joins near-copies and runs of
/// video frames, unless that would leave a class impossible to split.
Groups find_groups(const Dataset& data, std::span<const int> indices);

/// How many images of each split have an exact copy among the training images.
std::array<int, kSplits.size()> count_copies_of_training(const Dataset& data);

/// How many images of each split share a group with a training image.
std::array<int, kSplits.size()> count_relatives_of_training(const Dataset& data);

}  // namespace evoconv
