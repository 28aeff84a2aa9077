#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/recipe.h"
#include "engine/score.h"
#include "network/network.h"

namespace evoconv {

using JobId = std::int64_t;

/// In the order of the graph's WeightLayout. Empty at the start of a schedule.
struct OptimiserState {
  std::int64_t steps = 0;
  std::vector<float> velocity{};
  std::vector<float> squares{};
};

struct Scoring {
  int images = 0;          ///< the leading validation images to score; 0 scores nothing
  std::int64_t every = 0;  ///< score after this many images and keep the best weights; 0 scores the last
  Metric metric = Metric::loss;
  std::vector<Augmentation> trials{};  ///< the kept weights are also scored on images changed in these ways
};

/// A slice of a training schedule. Slices that start on a batch and pass the state on add up to the whole, exactly.
struct Job {
  JobId id = 0;
  Network network{};
  Recipe recipe{};
  std::uint64_t seed = 0;
  std::int64_t begin = 0;  ///< in images
  std::int64_t end = 0;
  OptimiserState state{};
  Scoring scoring{};
  int threads = 1;
  bool is_slice = false;  ///< of a longer schedule, so that the result must bring the state back
  std::shared_ptr<const Network> teacher{};
  std::stop_token stop{};  ///< ends the training early; the result is still scored
};

struct CurvePoint {
  std::int64_t images = 0;
  double training_loss = 0;  ///< the mean since the point before
  std::optional<double> validation_loss{};
};

struct Result {
  JobId id = 0;
  std::string failure{};  ///< why there are no weights, if there are none
  Weights weights{};
  OptimiserState state{};  ///< at `end`, if the job is a slice
  std::int64_t end = 0;    ///< where in the schedule the training stopped
  std::optional<Score> validation{};
  std::vector<Score> trials{};
  std::vector<CurvePoint> curve{};
  double training_seconds = 0;
  double seconds_per_scored_image = 0;
};

}  // namespace evoconv
