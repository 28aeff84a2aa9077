// What a search learns about how to search: operator rates and hyperparameters.
#pragma once

#include "evolve/breeder.h"

namespace evoconv {

/// Each operator's recent gain: how often the children that it had a part in entered the population.
using OperatorGains = std::map<std::string, double>;

void record_gain(OperatorGains& gains, const std::string& origin, bool inserted);

/// The operators' weights, scaled by their gains, and tilted toward growth while `progress` (0 to 1) is low and toward
/// pruning when it is high.
std::vector<double> adapted_weights(const Operators& operators, const OperatorGains& gains, double progress);

/// The rate, momentum and decay and their factors, drawn around the recipe's own.
std::vector<double> random_hyperparameters(const Recipe& recipe, Random& random);

/// Desell's simplex step: from the mean of five random members, along the line to the best of them.
std::vector<double> simplex_hyperparameters(std::span<const Member> members, const Recipe& recipe, Random& random);

Recipe with_hyperparameters(Recipe recipe, std::span<const double> values);

}  // namespace evoconv
