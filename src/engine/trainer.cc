#include "engine/trainer.h"

#include <algorithm>
#include <functional>

#include "base/arithmetic.h"
#include "engine/cpu/flush_to_zero.h"

namespace evoconv {

Trainer::Trainer(const Job& job, const Dataset& data, const Backend& backend, ThreadPool& pool)
    : job_(job),
      data_(data),
      pool_(pool),
      layout_(job.network.graph),
      weights_(layout_.flatten(job.network.weights)),
      optimiser_(job.network.graph, layout_, job.recipe, job.state),
      sampler_(data, job.recipe.balance, job.seed),
      indices_(job.recipe.batch),
      shards_(divide_up(job.recipe.batch, job.recipe.shard)) {
  if (job.teacher) teacher_weights_ = WeightLayout(job.teacher->graph).flatten(job.teacher->weights);
  const auto start_of = [&](int shard) { return static_cast<int>(std::ssize(indices_) * shard / std::ssize(shards_)); };
  pool.spread(count_of(shards_), [&](int i) {
    Shard& shard = shards_[i];
    const int images = start_of(i + 1) - start_of(i);
    shard.indices = std::span(indices_).subspan(start_of(i), images);
    shard.executor = backend.compile(job.network.graph, {images, true, job.recipe.precision});
    shard.warps.resize(job.recipe.augmentation == Augmentation() ? 0 : images);
    shard.logits.resize(shard.indices.size() * job.network.graph.classes());
    shard.gradient.resize(weights_.size());
    if (job.teacher) {
      shard.teacher = backend.compile(job.teacher->graph, {images, false, job.recipe.precision});
      shard.teacher->set_weights(teacher_weights_);
      shard.teacher_logits.resize(shard.logits.size());
    }
  });
  for (Shard& shard : shards_) {
    gradients_.emplace_back(shard.gradient);
    shares_.push_back(static_cast<float>(shard.indices.size()) / static_cast<float>(batch()));
  }
}

double Trainer::step(std::int64_t seen) {
  const cpu::FlushToZero flush;
  sampler_.draw(seen, indices_);
  const auto train = [&](int i) { train_shard(shards_[i], seen); };
  pool_.spread(count_of(shards_), std::cref(train));
  optimiser_.step(weights_, gradients_, shares_, rates_at(job_.recipe, seen), pool_);
  double loss = 0;
  for (const Shard& shard : shards_) loss += shard.loss;
  return loss / batch();
}

void Trainer::train_shard(Shard& shard, std::int64_t seen) {
  Random random(job_.seed, Stream::augmentation, seen + (shard.indices.data() - indices_.data()));
  for (Warp& warp : shard.warps) warp = draw_warp(job_.recipe.augmentation, data_.images.shape, random);
  if (shard.teacher) shard.teacher->forward({&data_.images, shard.indices, shard.warps}, shard.teacher_logits);
  shard.executor->set_weights(weights_);
  shard.executor->forward({&data_.images, shard.indices, shard.warps, random.seed()}, shard.logits);
  shard.loss = differentiate_loss(shard);
  shard.executor->backward(shard.logits, shard.gradient);
}

double Trainer::differentiate_loss(Shard& shard) const {
  const std::size_t classes = shard.logits.size() / shard.indices.size();
  const auto taught = static_cast<float>(shard.teacher ? job_.recipe.distillation : 0);
  const float spread = (1 - taught) * static_cast<float>(job_.recipe.label_smoothing);
  const float scale = 1 / static_cast<float>(shard.indices.size());
  double loss = 0;
  for (std::size_t image = 0; image < shard.indices.size(); ++image) {
    const int label = data_.images.labels[shard.indices[image]];
    const auto row = std::span(shard.logits).subspan(image * classes, classes);
    loss -= row[label];
    loss += softmax(row);
    row[label] -= 1 - taught - spread;
    if (shard.teacher) {
      const auto lesson = std::span(shard.teacher_logits).subspan(image * classes, classes);
      softmax(lesson);
      for (std::size_t i = 0; i < classes; ++i) row[i] -= taught * lesson[i];
    }
    for (float& slope : row) slope = scale * (slope - spread / static_cast<float>(classes));
  }
  return loss;
}

}  // namespace evoconv
