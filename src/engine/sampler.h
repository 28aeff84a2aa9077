#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/dataset.h"

namespace evoconv {

/// The endless order of training images. An image's place depends only on the seed, so a job can start anywhere, and
/// batches run across epochs, so none is short.
class Sampler {
 public:
  /// Classes are drawn in proportion to their size to the power of 1 - balance.
  Sampler(const Dataset& data, double balance, std::uint64_t seed);

  void draw(std::int64_t position, std::span<int> indices);

 private:
  void shuffle(std::int64_t epoch);

  const Dataset& data_;
  double balance_;
  std::uint64_t seed_;
  std::int64_t epoch_ = -1;
  std::vector<int> order_;
};

}  // namespace evoconv
