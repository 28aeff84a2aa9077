// The course of a job, which is the same on every device.
#pragma once

#include <span>
#include <vector>

#include "data/dataset.h"
#include "engine/job.h"

namespace evoconv {

/// One job's network and optimiser, on some device.
class Learner {
 public:
  struct Steps {
    int count = 0;
    double loss = 0;  ///< the sum of their mean losses
  };

  virtual ~Learner() = default;

  /// Takes the step that starts after `seen` images, and may take more that start before `end`.
  virtual Steps train(std::int64_t seen, std::int64_t end) = 0;
  /// In the order of the graph's WeightLayout, and valid until the next call.
  virtual std::span<const float> weights() = 0;
  virtual OptimiserState state() = 0;
  /// A row for each image. It is called only if the job asks for scores.
  virtual std::vector<float> logits(std::span<const float> weights, std::span<const int> images,
                                    const Augmentation& augmentation) = 0;
};

/// Stretches of training, each followed by scoring.
Result run_job(const Job& job, const Dataset& data, Learner& learner);

/// The result of a job that does not fit.
Result out_of_memory(const Job& job);

}  // namespace evoconv
