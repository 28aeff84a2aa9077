#pragma once

#include <string>

#include "data/dataset.h"

namespace evoconv {

struct Holdout {
  double share = 0.1;  ///< of each class
  int most = 5000;     ///< images in all; 0 means no cap
};

/// Moves training images into `split`. The choice depends on the pixels alone, so neither a seed nor the order of
/// the files changes it, and adding files hardly does. Copies stay together, and each class keeps a training image.
void hold_out(Dataset& data, Split split, const Holdout& holdout);

/// Orders a split so that any leading part has the classes in their proportions.
void interleave_classes(Dataset& data, Split split);

/// How many images of `split` have an exact copy among the training images.
int count_copies_of_training(const Dataset& data, Split split);

/// CSV with the columns source, index, class and split.
std::string split_table(const Dataset& data);

}  // namespace evoconv
