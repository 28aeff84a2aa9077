#pragma once

#include <utility>
#include <vector>

#include "data/dataset.h"

namespace evoconv {

using NearPair = std::pair<int, int>;

/// Pairs of places in `members`, which are of one class and in the order of their files, whose images are nearly the
/// same. "Nearly" is relative to how much the class varies. It takes linear time, and can miss a pair.
std::vector<NearPair> find_near_copies(const Images& images, std::span<const int> members);

}  // namespace evoconv
