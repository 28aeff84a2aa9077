#include "engine/cuda/learner.h"

#include <algorithm>
#include <numeric>

#include "engine/draws.h"

namespace evoconv::cuda {

GpuLearner::GpuLearner(const Job& job, const Dataset& data, const Pixels& pixels, Queue& queue, const Compiler& compile)
    : job_(job), image_(data.images.shape), sampler_(data, job.recipe.balance, job.seed), steps_(job.state.steps) {
  const auto load = [&](const Network& network, const ProgramOptions& options) {
    auto program = std::make_unique<Program>(network.graph, pixels, options, queue, compile);
    program->set_weights(WeightLayout(network.graph).flatten(network.weights));
    return program;
  };
  ProgramOptions options{shards_of(job.recipe), job.recipe.augmentation != Augmentation()};
  if (job.teacher) {
    teacher_ = load(*job.teacher, options);
    options.lessons = teacher_->logits_on_device();
  }
  options.recipe = &job.recipe;
  trainer_ = load(job.network, options);
  trainer_->set_state(job.state);
  if (job.scoring.images == 0) return;
  static_assert(kPack % kScoringBatch == 0);
  const ProgramOptions scoring{{round_up(job.recipe.batch, kPack), 1}, !job.scoring.trials.empty()};
  scorer_ = std::make_unique<Program>(job.network.graph, pixels, scoring, queue, compile);
}

Draws GpuLearner::draw(std::int64_t seen, int steps) {
  const Recipe& recipe = job_.recipe;
  const Shards shards = shards_of(recipe);
  Draws draws{std::vector<int>(steps * recipe.batch)};
  sampler_.draw(seen, draws.indices);
  if (recipe.augmentation != Augmentation()) draws.warps.resize(draws.indices.size());
  for (int step = 0; step < steps; ++step) {
    for (int shard = 0; shard < shards.count; ++shard) {
      const int first = step * recipe.batch + shards.start(shard);
      const auto warps =
          draws.warps.empty() ? std::span<Warp>() : std::span(draws.warps).subspan(first, shards.size(shard));
      draws.pooling_seeds.push_back(draw_shard(job_, image_, seen + first, warps));
    }
    draws.terms.push_back(step_terms(recipe, rates_at(recipe, seen + step * recipe.batch), ++steps_));
  }
  return draws;
}

Learner::Steps GpuLearner::train(std::int64_t seen, std::int64_t end) {
  const int batch = job_.recipe.batch;
  const int most = std::min(trainer_->steps_in_order(), (teacher_ ? teacher_ : trainer_)->steps_in_order());
  const auto steps = static_cast<int>(std::min<std::int64_t>(most, (end - seen - 1) / batch + 1));
  const Draws draws = draw(seen, steps);
  if (teacher_) teacher_->run(draws);
  trainer_->run(draws);
  const std::vector<float> losses = trainer_->losses(draws.indices.size());
  return {steps, std::accumulate(losses.begin(), losses.end(), 0.0) / batch};
}

std::vector<float> GpuLearner::logits(std::span<const float> weights, std::span<const int> images,
                                      const Augmentation& augmentation) {
  scorer_->set_weights(weights);
  const std::size_t batch = scorer_->batch();
  std::vector<float> logits;
  for (std::size_t first = 0; first < images.size();) {
    const auto part = images.subspan(first, std::min(scorer_->steps_in_order() * batch, images.size() - first));
    Draws draws{{part.begin(), part.end()}};
    draws.indices.resize(round_up(part.size(), batch), part.back());
    if (!job_.scoring.trials.empty()) draws.warps.resize(draws.indices.size());
    if (augmentation != Augmentation()) draw_for_scoring(augmentation, image_, first, draws.warps);
    scorer_->run(draws);
    const std::vector<float> rows = scorer_->logits(part.size());
    logits.insert(logits.end(), rows.begin(), rows.end());
    first += part.size();
  }
  return logits;
}

}  // namespace evoconv::cuda
