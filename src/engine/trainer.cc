#include "engine/trainer.h"

#include <algorithm>
#include <functional>

#include "base/arithmetic.h"
#include "engine/cpu/flush_to_zero.h"
#include "engine/draws.h"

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
      shards_(shards_of(job.recipe).count),
      stations_(std::min(count_of(shards_), job.threads)) {
  const Shards cuts = shards_of(job.recipe);
  for (int i = 0; i < count_of(shards_); ++i) {
    Shard& shard = shards_[i];
    shard.indices = std::span(indices_).subspan(cuts.start(i), cuts.size(i));
    shard.gradient.resize(weights_.size());
    gradients_.emplace_back(shard.gradient);
    shares_.push_back(static_cast<float>(shard.indices.size()) / static_cast<float>(batch()));
  }
  if (job.teacher) teacher_weights_ = WeightLayout(job.teacher->graph).flatten(job.teacher->weights);
  const int capacity = cuts.largest();
  pool.spread(count_of(stations_), [&](int i) {
    Station& station = stations_[i];
    station.executor = backend.compile(job.network.graph, {capacity, true, job.recipe.precision});
    if (!job.teacher) return;
    station.teacher = backend.compile(job.teacher->graph, {capacity, false, job.recipe.precision});
    station.teacher->set_weights(teacher_weights_);
  });
}

double Trainer::step(std::int64_t seen) {
  const cpu::FlushToZero flush;
  sampler_.draw(seen, indices_);
  const auto train = [&](int station) {
    stations_[station].executor->set_weights(weights_);
    for (int i = station; i < count_of(shards_); i += count_of(stations_))
      train_shard(stations_[station], shards_[i], seen);
  };
  pool_.spread(count_of(stations_), std::cref(train));
  optimiser_.step(weights_, gradients_, shares_, rates_at(job_.recipe, seen), pool_);
  double loss = 0;
  for (const Shard& shard : shards_) loss += shard.loss;
  return loss / batch();
}

void Trainer::train_shard(Station& station, Shard& shard, std::int64_t seen) {
  station.warps.resize(job_.recipe.augmentation == Augmentation() ? 0 : shard.indices.size());
  const std::uint64_t pooling_seed =
      draw_shard(job_, data_.images.shape, seen + (shard.indices.data() - indices_.data()), station.warps);
  station.logits.resize(shard.indices.size() * job_.network.graph.classes());
  if (station.teacher) {
    station.teacher_logits.resize(station.logits.size());
    station.teacher->forward({&data_.images, shard.indices, station.warps}, station.teacher_logits);
  }
  station.executor->forward({&data_.images, shard.indices, station.warps, pooling_seed}, station.logits);
  shard.loss = differentiate_loss(station, shard);
  station.executor->backward(station.logits, shard.gradient);
}

double Trainer::differentiate_loss(Station& station, const Shard& shard) const {
  const std::size_t classes = station.logits.size() / shard.indices.size();
  const auto taught = static_cast<float>(station.teacher ? job_.recipe.distillation : 0);
  const float spread = (1 - taught) * static_cast<float>(job_.recipe.label_smoothing);
  const float scale = 1 / static_cast<float>(shard.indices.size());
  double loss = 0;
  for (std::size_t image = 0; image < shard.indices.size(); ++image) {
    const int label = data_.images.labels[shard.indices[image]];
    const auto row = std::span(station.logits).subspan(image * classes, classes);
    loss -= row[label];
    loss += softmax(row);
    row[label] -= 1 - taught - spread;
    if (station.teacher) {
      const auto lesson = std::span(station.teacher_logits).subspan(image * classes, classes);
      softmax(lesson);
      for (std::size_t i = 0; i < classes; ++i) row[i] -= taught * lesson[i];
    }
    for (float& slope : row) slope = scale * (slope - spread / static_cast<float>(classes));
  }
  return loss;
}

}  // namespace evoconv
