#pragma once

#include "evolve/exact/exact.h"

namespace evoconv {

/// What one candidate gets.
struct Scale {
  int population = 0;
  std::int64_t images = 0;
  std::int64_t period = 0;
  int validation_images = 0;
};

/// The settings' own, or a smaller one if the time would end before evolution has done anything. Notes a change.
Scale scale_for(const ExactSettings& settings, const Task& task);

}  // namespace evoconv
