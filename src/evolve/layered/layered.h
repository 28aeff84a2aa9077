#pragma once

#include <array>
#include <memory>

#include "evolve/breeder.h"
#include "evolve/strategy.h"

namespace evoconv {

enum class Exploration : std::uint8_t { evolution, random, none };
constexpr auto names_of(Exploration /*tag*/) { return std::array{"evolution", "random", "none"}; }

enum class SeedShape : std::uint8_t { all, plain, mixed, separable };
constexpr auto names_of(SeedShape /*tag*/) { return std::array{"all", "plain", "mixed", "separable"}; }

struct LayeredSettings {
  LayeredSettings();

  Exploration search = Exploration::evolution;
  SeedShape seeds = SeedShape::all;
  int population = 2;
  int brood = 6;
  int pruning_brood = 3;
  std::int64_t candidate_images = 50000;
  double saturation_epochs = 250;
  double ancestor_size = 4;
  double ancestor_epochs = 22;
  double ancestor_share = 0.35;
  double descent_share = 0.2;
  double refining_rate = 0.33;
  double epochs = 20;
  double effort = 0;
  double leak = 0;
  double knee = 3;
  double margin = 0.5;
  double effort_penalty = 0.04;
  double front_share = 0.03;
  bool choose_augmentation = true;
  BreedingSettings breeding{layered_operators()};
  Recipe recipe;

  void describe(Schema& schema);
};

/// EXACT's operators on nodes of many channels, between a probe of the data and a long final training.
std::unique_ptr<Strategy> layered_search(const LayeredSettings& settings, Task task);

/// Trains the task's starting model alone, for `epochs` or until the time is up.
std::unique_ptr<Strategy> layered_training(LayeredSettings settings, Task task, double epochs);

}  // namespace evoconv
