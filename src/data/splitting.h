#pragma once

#include <string>

#include "data/groups.h"

namespace evoconv {

struct Holdout {
  double share = 0.1;  ///< of each class
  int most = 5000;     ///< images in all; 0 means no cap
};

/// Moves whole groups of training images into `split`. The choice depends on their content or their names alone, so
/// no seed changes it, and adding files hardly does. Each class keeps `kept` groups for training.
void hold_out(Dataset& data, Split split, const Holdout& holdout, const Groups& groups, int kept = 1);

/// Orders a split so that any leading part has the classes in their proportions.
void interleave_classes(Dataset& data, Split split);

/// CSV with the columns source, index, class and split.
std::string split_table(const Dataset& data);

}  // namespace evoconv
