#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/parallel.h"
#include "engine/executor.h"
#include "engine/job.h"
#include "engine/optimiser.h"
#include "engine/sampler.h"

namespace evoconv {

/// Takes training steps for one job. A batch is cut into fixed shards, which threads work through independently.
class Trainer {
 public:
  /// The job, the data and the pool must outlive the trainer.
  Trainer(const Job& job, const Dataset& data, const Backend& backend, ThreadPool& pool);

  /// Trains on the batch that starts after `seen` images, and returns its mean loss.
  double step(std::int64_t seen);

  [[nodiscard]] int batch() const { return static_cast<int>(indices_.size()); }
  [[nodiscard]] std::span<const float> weights() const { return weights_; }
  [[nodiscard]] const OptimiserState& state() const { return optimiser_.state(); }

 private:
  struct Shard {
    std::span<const int> indices;
    std::vector<float> gradient;
    double loss = 0;
  };

  /// What one thread uses for each of its shards in turn, so that the maps stay in its cache.
  struct Station {
    std::unique_ptr<Executor> executor;
    std::unique_ptr<Executor> teacher;
    std::vector<Warp> warps;
    std::vector<float> logits;
    std::vector<float> teacher_logits;
  };

  void train_shard(Station& station, Shard& shard, std::int64_t seen);
  /// Replaces the logits by the gradient of the shard's mean loss, and returns the summed cross entropy.
  double differentiate_loss(Station& station, const Shard& shard) const;

  const Job& job_;
  const Dataset& data_;
  ThreadPool& pool_;
  WeightLayout layout_;
  std::vector<float> weights_;
  std::vector<float> teacher_weights_;
  Optimiser optimiser_;
  Sampler sampler_;
  std::vector<int> indices_;
  std::vector<Shard> shards_;
  std::vector<Station> stations_;
  std::vector<std::span<float>> gradients_;
  std::vector<float> shares_;
};

}  // namespace evoconv
