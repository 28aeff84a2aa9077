#pragma once

#include "evoconv/evoconv.h"

namespace evoconv {

/// Scores each member of a stopped run's population on the run's own validation and test images. Changes nothing.
nlohmann::json evaluate_population(const EvalRequest& request, const Observer& observer);

}  // namespace evoconv
