#include "engine/job_run.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/stopwatch.h"

namespace evoconv {
namespace {

class JobRun {
 public:
  JobRun(const Job& job, const Dataset& data, Learner& learner)
      : job_(job), learner_(learner), layout_(job.network.graph) {
    const auto& validation = data[Split::validation];
    scored_ = std::span(validation).first(std::min<std::size_t>(job.scoring.images, validation.size()));
    for (const int index : scored_) labels_.push_back(data.images.labels[index]);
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

    if (kept_.empty() && layout_.size() > 0) return {.id = job_.id, .failure = "diverged", .end = result_.end};
    if (!scored_.empty()) {
      for (const Augmentation& trial : job_.scoring.trials) result_.trials.push_back(score(kept_, trial));
    }
    result_.weights = layout_.unflatten(kept_);
    if (job_.is_slice) result_.state = learner_.state();
    return std::move(result_);
  }

 private:
  /// False if the network diverged. A stopped job still takes one step, which gives batch norm its statistics.
  bool train_until(std::int64_t end) {
    const Stopwatch clock;
    double loss = 0;
    int steps = 0;
    while (result_.end < end && std::isfinite(loss) && (steps == 0 || !job_.stop.stop_requested())) {
      const Learner::Steps taken = learner_.train(result_.end, end);
      loss += taken.loss;
      result_.end += std::int64_t{taken.count} * job_.recipe.batch;
      steps += taken.count;
    }
    result_.training_seconds += clock.seconds();
    result_.curve.push_back({result_.end, loss / std::max(steps, 1)});
    weights_ = learner_.weights();
    return std::isfinite(loss) && std::ranges::all_of(weights_, [](float w) { return std::isfinite(w); });
  }

  void keep_if_best() {
    if (!scored_.empty()) {
      Score now = score(weights_, {});
      result_.curve.back().validation_loss = now.mean_loss();
      const Metric metric = job_.scoring.metric;
      if (!std::isfinite(now.loss)) return;
      if (result_.validation && result_.validation->fitness(metric) <= now.fitness(metric)) return;
      result_.validation = std::move(now);
    }
    kept_.assign(weights_.begin(), weights_.end());
  }

  Score score(std::span<const float> weights, const Augmentation& augmentation) {
    const Stopwatch clock;
    const std::vector<float> logits = learner_.logits(weights, scored_, augmentation);
    result_.seconds_per_scored_image = clock.seconds() / static_cast<double>(scored_.size());
    return score_logits(logits, labels_, job_.network.graph.classes());
  }

  const Job& job_;
  Learner& learner_;
  WeightLayout layout_;
  std::span<const float> weights_;
  std::span<const int> scored_;
  std::vector<int> labels_;
  std::vector<float> kept_;
  Result result_;
};

}  // namespace

Result run_job(const Job& job, const Dataset& data, Learner& learner) { return JobRun(job, data, learner).finish(); }

Result out_of_memory(const Job& job) {
  return {.id = job.id, .failure = "needs more memory than there is", .end = job.begin};
}

}  // namespace evoconv
