#include "engine/recipe.h"

#include <algorithm>
#include <cmath>

namespace evoconv {

void Recipe::describe(Schema& schema, const std::string& prefix) {
  constexpr Bounds kBatchSize{1, 65536};
  constexpr Bounds kRate{0, 100};
  const std::string key = prefix + "training.";
  schema.add(key + "batch", batch, kBatchSize, "Images in one update");
  schema.add(key + "shard", shard, kBatchSize, "Most images that one thread takes and batch norm sees together");
  schema.add(key + "optimiser", optimiser, "Muon leaves all but normalised filters to AdamW");
  schema.add(key + "schedule", schedule, "Multiply by the factors after each epoch, or fall to zero");
  schema.add(key + "rate", rate, kRate, "Learning rate of Nesterov and AdamW");
  schema.add(key + "rate_factor", rate_factor, kFraction, "Geometric: the rate's factor");
  schema.add(key + "rate_floor", rate_floor, kRate, "Geometric: the lowest rate");
  schema.add(key + "muon_rate", muon_rate, kRate, "Learning rate of Muon");
  schema.add(key + "momentum", momentum, {0, 0.9999}, "Momentum of Nesterov and Muon");
  schema.add(key + "momentum_factor", momentum_factor, kFraction, "Geometric: the factor on the gap to the limit");
  schema.add(key + "momentum_limit", momentum_limit, {0, 0.9999}, "Geometric: what momentum approaches");
  schema.add(key + "decay", decay, kFraction, "Weight decay, on filters only");
  schema.add(key + "decay_factor", decay_factor, kFraction, "Geometric: the decay's factor");
  schema.add(key + "decay_floor", decay_floor, kFraction, "Geometric: the lowest decay");
  schema.add(key + "decay_kind", decay_kind, "Scaled by the rate, or weights times 1 - decay after each batch");
  schema.add(key + "warmup", warmup, kFraction, "Linear: the share of the schedule in which the rate rises");
  schema.add(key + "norm_momentum", norm_momentum, kFraction, "Weight of a batch in the running statistics");
  schema.add(key + "label_smoothing", label_smoothing, kFraction, "Share of each label spread over all classes");
  schema.add(key + "balance", balance, kFraction, "0 draws classes as they come, 1 draws them equally often");
  schema.add(key + "precision", precision, "Of multi-channel products in training; bf16 needs AVX512-BF16");
  augmentation.describe(schema, prefix + "augmentation.");
}

Rates rates_at(const Recipe& recipe, std::int64_t seen) {
  const auto rates = [](auto... values) { return Rates{static_cast<float>(values)...}; };
  if (recipe.schedule == Schedule::linear) {
    const double done = (static_cast<double>(seen) + recipe.batch / 2.0) / static_cast<double>(recipe.length);
    const double rising = done < recipe.warmup ? done / recipe.warmup : 1;
    const double scale = std::clamp(1 - done, 0.0, rising);
    return rates(recipe.rate * scale, recipe.muon_rate * scale, recipe.momentum, recipe.decay);
  }
  const std::int64_t steps = seen / recipe.period;
  const auto power = [&](double factor) { return std::pow(factor, static_cast<double>(steps)); };
  return rates(std::max(recipe.rate * power(recipe.rate_factor), recipe.rate_floor),
               recipe.muon_rate * power(recipe.rate_factor),
               recipe.momentum_limit - (recipe.momentum_limit - recipe.momentum) * power(recipe.momentum_factor),
               std::max(recipe.decay * power(recipe.decay_factor), recipe.decay_floor));
}

}  // namespace evoconv
