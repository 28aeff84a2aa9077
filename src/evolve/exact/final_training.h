#pragma once

#include "evolve/exact/scale.h"
#include "evolve/long_training.h"
#include "evolve/population.h"

namespace evoconv {

/// Trains a search's winner for the rest of the budget.
struct FinalTraining {
  Member finalist{};  ///< whose weights are in `training`
  LongTraining training{};
  Augmentation augmentation{};
  bool has_probed = false;

  /// The first job: a few more steps, which measure the speed and show which changes to an image the winner survives.
  Order probe(JobId id, const Scale& scale, const ExactSettings& settings, const Task& task);
  Order next(JobId id, const Budget& budget, const ExactSettings& settings, const Task& task);
  /// Whether `training` then has a newly scored network.
  bool absorb(Result& result, const ExactSettings& settings);
  void lose();
};

}  // namespace evoconv
