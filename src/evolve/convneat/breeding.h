#pragma once

#include "evolve/convneat/convneat.h"
#include "evolve/population.h"

namespace evoconv::convneat {

struct Individual {
  JobId id = -1;  ///< -1 until it has been trained
  Genome genome{};
  Weights weights{};
  double fitness = kUnfit;  ///< lower is better, so the order is that of the paper's 1 / loss^2
  std::string origin{};
  std::vector<JobId> parents{};
};

class Breeder {
 public:
  /// Both must outlive the breeder. Throws InputError if the first genome is over the size limits.
  Breeder(const ConvneatSettings& settings, const Task& task);

  /// The input joined to the output, or the task's starting model. It has only the weights that it inherits.
  [[nodiscard]] const Individual& founder() const { return founder_; }

  /// Within the size limits, and with all its weights. Each operator fires at its own rate.
  Individual child_of(const Individual& parent, const Individual& mate, Random& random);

  /// Draws the weights that it lacks, and drops those that it no longer has a use for.
  void complete(Individual& individual, Random& random) const;

  [[nodiscard]] Graph lower(const Genome& genome) const;
  [[nodiscard]] Model model(const Individual& individual) const;

  Id next_id = kFirstId;

 private:
  Individual vary(const Individual& parent, const Individual& mate, Random& random);

  const ConvneatSettings& settings_;
  const Task& task_;
  Individual founder_;
  SizeLimits limits_;
};

}  // namespace evoconv::convneat
