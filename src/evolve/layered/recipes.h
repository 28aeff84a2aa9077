// How a layered search trains and judges its networks.
#pragma once

#include "evolve/layered/layered.h"

namespace evoconv {

/// What the probe has shown of the machine and the data.
struct Findings {
  double speed = 0;  ///< effort a second, on all threads
  double error = 1;
  Augmentation harmless{};
};

Findings findings_of(const Graph& probe, const Score& validation, const Result& result);

/// The task's own, or else accuracy, balanced if the classes are skewed.
Metric metric_for(const Task& task);

/// A starting model keeps its own, since its weights depend on it.
Activation activation_for(const LayeredSettings& settings, const Task& task);

/// For a schedule of that many images.
Recipe recipe_for(const LayeredSettings& settings, const Task& task, const Findings& findings, const Graph& graph,
                  double images);

/// What ranks a child among its siblings. Lower is better.
double selection_fitness(const LayeredSettings& settings, const Task& task, const Child& child, const Score& score);

}  // namespace evoconv
