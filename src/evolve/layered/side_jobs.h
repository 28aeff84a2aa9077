// The trainings between a layered search and its final one.
#pragma once

#include "evolve/breeder.h"
#include "evolve/layered/space.h"

namespace evoconv {

/// A whole training in one job.
struct Trial {
  Child child;
  double images = 0;
  int age = 0;
};

/// Shows what evolution added to the shape: its winner and its best seed, both new, on the same images.
struct Duel {
  bool seed_won = false;
  std::map<std::string, double> accuracies{};  ///< by origin

  /// None if they are one shape.
  std::vector<Trial> trials(const Breeder& breeder, const Member& winner, const Member& seed, double images,
                            Random& random);
  /// Passes over other trials, and those that were cut short.
  void absorb(const Trial& trial, const Result& result);
  [[nodiscard]] std::optional<double> gain() const;
};

/// Ever smaller versions of the winner, which share that much effort. Those that would hardly learn are left out.
std::vector<Trial> front_trials(const Breeder& breeder, LayeredSpace& space, const Member& winner, std::int64_t weights,
                                double effort, Random& random);

}  // namespace evoconv
