#include "engine/host_engine.h"

#include <algorithm>
#include <cmath>
#include <new>
#include <utility>

#include "base/stopwatch.h"
#include "engine/predictor.h"
#include "engine/trainer.h"

namespace evoconv {
namespace {

/// One job from start to end: stretches of training, each followed by scoring.
class JobRun {
 public:
  JobRun(const Job& job, const Dataset& data, const Backend& backend)
      : job_(job), data_(data), pool_(job.threads), trainer_(job, data, backend, pool_) {
    const auto& validation = data[Split::validation];
    scored_ = std::span(validation).first(std::min<std::size_t>(job.scoring.images, validation.size()));
    for (const int index : scored_) labels_.push_back(data.images.labels[index]);
    if (!scored_.empty()) predictor_.emplace(job.network.graph, backend, pool_, job.threads);
    result_.id = job.id;
    result_.end = job.begin;
  }

  Result finish() && {
    bool is_sound = true;
    do {
      const std::int64_t every = job_.scoring.every;
      is_sound = train_until(every > 0 ? std::min(job_.end, (result_.end / every + 1) * every) : job_.end);
      if (is_sound) keep_if_best();
    } while (is_sound && result_.end < job_.end && !job_.stop.stop_requested());

    if (kept_.empty() && trainer_.layout().size() > 0)
      return {.id = job_.id, .failure = "diverged", .end = result_.end};
    if (predictor_) {
      for (const Augmentation& trial : job_.scoring.trials) result_.trials.push_back(score(*predictor_, kept_, trial));
    }
    result_.weights = trainer_.layout().unflatten(kept_);
    if (job_.is_slice) result_.state = trainer_.state();
    return std::move(result_);
  }

 private:
  /// False if the network diverged. A stopped job still takes one step, which gives batch norm its statistics.
  bool train_until(std::int64_t end) {
    const Stopwatch clock;
    double loss = 0;
    int steps = 0;
    while (result_.end < end && std::isfinite(loss) && (steps == 0 || !job_.stop.stop_requested())) {
      loss += trainer_.step(result_.end);
      result_.end += trainer_.batch();
      ++steps;
    }
    result_.training_seconds += clock.seconds();
    result_.curve.push_back({result_.end, loss / std::max(steps, 1)});
    return std::isfinite(loss) && std::ranges::all_of(trainer_.weights(), [](float w) { return std::isfinite(w); });
  }

  void keep_if_best() {
    if (predictor_) {
      Score now = score(*predictor_, trainer_.weights(), {});
      result_.curve.back().validation_loss = now.mean_loss();
      const Metric metric = job_.scoring.metric;
      if (!std::isfinite(now.loss)) return;
      if (result_.validation && result_.validation->fitness(metric) <= now.fitness(metric)) return;
      result_.validation = std::move(now);
    }
    kept_.assign(trainer_.weights().begin(), trainer_.weights().end());
  }

  Score score(Predictor& predictor, std::span<const float> weights, const Augmentation& augmentation) {
    const Stopwatch clock;
    const std::vector<float> logits = predictor.logits(weights, data_.images, scored_, augmentation);
    result_.seconds_per_scored_image = clock.seconds() / static_cast<double>(scored_.size());
    return score_logits(logits, labels_, job_.network.graph.classes());
  }

  const Job& job_;
  const Dataset& data_;
  ThreadPool pool_;
  Trainer trainer_;
  std::optional<Predictor> predictor_;
  std::span<const int> scored_;
  std::vector<int> labels_;
  std::vector<float> kept_;
  Result result_;
};

}  // namespace

HostEngine::HostEngine(const Dataset& data, Backend backend) : data_(data), backend_(std::move(backend)) {}

Result HostEngine::run(Job job) const {
  try {
    return JobRun(job, data_, backend_).finish();
  } catch (const std::bad_alloc&) {
    return {.id = job.id, .failure = "needs more memory than there is", .end = job.begin};
  }
}

std::vector<float> HostEngine::logits(const Network& network, std::span<const int> images, int threads) const {
  ThreadPool pool(threads);
  const std::vector<float> weights = WeightLayout(network.graph).flatten(network.weights);
  return Predictor(network.graph, backend_, pool, threads).logits(weights, data_.images, images);
}

}  // namespace evoconv
