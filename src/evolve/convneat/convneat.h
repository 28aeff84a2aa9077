#pragma once

#include "evolve/convneat/operators.h"
#include "evolve/strategy.h"

namespace evoconv {

/// The defaults are the paper's, where it gives one.
struct ConvneatSettings {
  int population = 100;
  int children = 0;
  int generations = 15;
  double epochs = 50;
  std::int64_t most_weights = 2'000'000;
  bool fit_to_time = true;
  std::vector<convneat::Operator> operators = convneat::operators();
  double path_crossover = 0.15;
  double splice_crossover = 0.15;
  bool merge_duplicates = true;
  bool paper_only = false;
  Recipe recipe{.batch = 128, .shard = 128, .optimiser = Method::adamw, .rate = 0.001, .rate_factor = 1, .decay = 0};

  void describe(Schema& schema);
};

/// ConvNEAT (Barnes et al. 2020): generations of genomes that are lists of paths.
std::unique_ptr<Strategy> convneat_search(const ConvneatSettings& settings, Task task);

/// Trains the task's starting model alone, for `epochs` or until the time is up.
std::unique_ptr<Strategy> convneat_training(const ConvneatSettings& settings, Task task, double epochs);

}  // namespace evoconv
