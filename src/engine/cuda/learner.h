#pragma once

#include "engine/cuda/program.h"
#include "engine/job_run.h"
#include "engine/sampler.h"

namespace evoconv::cuda {

/// Draws a job's batches on the host, and has the device take them an order at a time.
class GpuLearner final : public Learner {
 public:
  /// The job, the data and the queue must outlive it. It takes all its device memory now.
  GpuLearner(const Job& job, const Dataset& data, const Pixels& pixels, Queue& queue, const Compiler& compile);

  Steps train(std::int64_t seen, std::int64_t end) override;
  std::span<const float> weights() override { return weights_ = trainer_->weights(); }
  OptimiserState state() override { return trainer_->state(steps_); }
  std::vector<float> logits(std::span<const float> weights, std::span<const int> images,
                            const Augmentation& augmentation) override;

 private:
  Draws draw(std::int64_t seen, int steps);

  const Job& job_;
  Shape image_;
  Sampler sampler_;
  std::int64_t steps_;
  std::unique_ptr<Program> teacher_;
  std::unique_ptr<Program> trainer_;
  std::unique_ptr<Program> scorer_;
  std::vector<float> weights_;
};

}  // namespace evoconv::cuda
