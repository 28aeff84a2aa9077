#pragma once

#include <memory>

#include "evolve/breeder.h"
#include "evolve/strategy.h"

namespace evoconv {

/// The defaults are the paper's, where it gives one.
struct ExactSettings {
  int population = 50;
  double epochs = 3;
  int validation_images = 0;
  double validation_share = 1.0 / 6;
  bool fit_to_time = true;
  bool node_operators = true;
  bool pooling = false;
  int most_resize = 2;
  int padding = 0;
  Norm norm = Norm::after_activation;
  double leak = 0.1;
  double cap = 5.5;
  // The paper's future work.
  int pool_overlap = 0;
  bool adaptive_rates = false;
  bool simplex = false;
  bool gentle_inheritance = false;
  double augment = 0;
  double final_share = 0;
  double final_epochs = 30;

  std::string strategy = "exact";  ///< the name that models carry
  BreedingSettings breeding{exact_operators()};
  Recipe recipe{};

  void describe(Schema& schema);
};

/// The defaults of exact-fast.
ExactSettings fast_exact_settings();

/// EXACT (Desell 2018): an asynchronous, steady-state search over graphs of single feature maps.
std::unique_ptr<Strategy> exact_search(const ExactSettings& settings, Task task);

/// Trains the task's starting model alone, for `epochs` or until the time is up, and offers each epoch's weights.
std::unique_ptr<Strategy> exact_training(const ExactSettings& settings, Task task, double epochs);

}  // namespace evoconv
