#include "engine/host_engine.h"

#include <new>
#include <utility>

#include "engine/job_run.h"
#include "engine/predictor.h"
#include "engine/trainer.h"

namespace evoconv {
namespace {

class HostLearner final : public Learner {
 public:
  HostLearner(const Job& job, const Dataset& data, const Backend& backend)
      : data_(data), pool_(job.threads), trainer_(job, data, backend, pool_) {
    if (job.scoring.images > 0)
      predictor_ = std::make_unique<Predictor>(job.network.graph, backend, pool_, job.threads);
  }

  Steps train(std::int64_t seen, std::int64_t /*end*/) override { return {1, trainer_.step(seen)}; }
  std::span<const float> weights() override { return trainer_.weights(); }
  OptimiserState state() override { return trainer_.state(); }

  std::vector<float> logits(std::span<const float> weights, std::span<const int> images,
                            const Augmentation& augmentation) override {
    return predictor_->logits(weights, data_.images, images, augmentation);
  }

 private:
  const Dataset& data_;
  ThreadPool pool_;
  Trainer trainer_;
  std::unique_ptr<Predictor> predictor_;
};

}  // namespace

HostEngine::HostEngine(const Dataset& data, Backend backend) : data_(data), backend_(std::move(backend)) {}

Result HostEngine::run(Job job) const {
  try {
    HostLearner learner(job, data_, backend_);
    return run_job(job, data_, learner);
  } catch (const std::bad_alloc&) {
    return out_of_memory(job);
  }
}

std::vector<float> HostEngine::logits(const Network& network, std::span<const int> images, int threads) const {
  ThreadPool pool(threads);
  const std::vector<float> weights = WeightLayout(network.graph).flatten(network.weights);
  return Predictor(network.graph, backend_, pool, threads).logits(weights, data_.images, images);
}

}  // namespace evoconv
