#pragma once

#include <cstdint>

#include "evolve/strategy.h"

namespace evoconv {

/// One schedule for one network, cut into jobs. Under a clock its length is planned anew before each job, from the
/// measured speed, so that the rate reaches zero as the time runs out.
struct LongTraining {
  Network network{};
  double images_per_second = 1000;  ///< a guess until a job has run
  double scoring_seconds = 0;
  OptimiserState state{};
  std::int64_t seen = 0;
  std::int64_t length = 0;  ///< 0 until the first job
  bool is_busy = false;
  bool has_failed = false;

  [[nodiscard]] bool is_finished() const { return has_failed || (length > 0 && seen >= length); }

  /// Fills in the network, state and slice of `job`. The schedule ends after `most_images` or `seconds_left`.
  void plan(Job& job, std::int64_t most_images, double seconds_left);
  void absorb(Result& result);
};

}  // namespace evoconv
