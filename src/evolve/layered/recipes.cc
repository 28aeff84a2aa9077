#include "evolve/layered/recipes.h"

#include <algorithm>
#include <cmath>

#include "evolve/augmentation_choice.h"
#include "evolve/layered/effort.h"
#include "evolve/layered/generations.h"

namespace evoconv {

Findings findings_of(const Graph& probe, const Score& validation, const Result& result) {
  return {effort_of(probe) * static_cast<double>(result.end) / std::max(result.training_seconds, 1e-6),
          std::max(1 - validation.accuracy(), 0.01), harmless_augmentation(validation, result.trials)};
}

Metric metric_for(const Task& task) {
  if (task.metric != Metric::automatic) return task.metric;
  return task.is_skewed() ? Metric::balanced : Metric::accuracy;
}

Activation activation_for(const LayeredSettings& settings, const Task& task) {
  if (task.start) {
    for (const Node& node : task.start->network.graph.nodes) {
      if (node.norm != Norm::none) return node.activation;
    }
  }
  return {.leak = static_cast<float>(settings.leak), .knee = static_cast<float>(settings.knee)};
}

Recipe recipe_for(const LayeredSettings& settings, const Task& task, const Findings& findings, const Graph& graph,
                  double images) {
  Recipe recipe = settings.recipe;
  recipe.length = std::max<std::int64_t>(1, std::llround(images));
  // Batch norm is noisy on fewer images, and they do not repay preparing the filters.
  constexpr int kSmallestShard = 32;
  // Small networks run fastest on shards that stay in cache, and more threads need more shards.
  constexpr std::int64_t kSmallNetwork = 50000;
  const std::int64_t weights = cost_of(graph).weights;
  const int shard = weights < kSmallNetwork ? kSmallestShard : std::max(recipe.batch / task.threads, kSmallestShard);
  recipe.shard = std::min(recipe.shard, shard);
  recipe.period = task.training_images();
  if (metric_for(task) == Metric::balanced && recipe.balance == 0) recipe.balance = 1;
  const auto size = static_cast<double>(task.training_images());
  if (settings.choose_augmentation)
    recipe.augmentation =
        dose(findings.harmless, images / size, static_cast<double>(weights) / (size * findings.error));
  return recipe;
}

double selection_fitness(const LayeredSettings& settings, const Task& task, const Child& child, const Score& score) {
  // Loss tells close networks apart better than accuracy does, so it stands in unless a metric was asked for.
  const Metric metric = task.metric == Metric::automatic && !task.is_skewed() ? Metric::loss : metric_for(task);
  const double margin = is_control(child.member.origin) ? 0 : settings.margin * score.noise(metric);
  return (score.fitness(metric) + margin) * std::pow(effort_of(child.graph) / 1e5, settings.effort_penalty);
}

}  // namespace evoconv
