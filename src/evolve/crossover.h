#pragma once

#include "base/random.h"
#include "evolve/genome.h"

namespace evoconv {

/// How likely an edge that only one parent has is to stay enabled.
struct CrossoverRates {
  double fitter = 0.8;
  double other = 0.4;
};

/// A child with every gene of both parents. Where both have a gene, it is the fitter one's.
Genome crossover(const Genome& fitter, const Genome& other, const CrossoverRates& rates, Random& random);

}  // namespace evoconv
