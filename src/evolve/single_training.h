#pragma once

#include "evolve/strategy.h"

namespace evoconv {

/// Trains one model, for `epochs` or until the time is up, and offers the weights at the end of each job.
std::unique_ptr<Strategy> single_training(Model model, const Recipe& recipe, Task task, double epochs);

}  // namespace evoconv
