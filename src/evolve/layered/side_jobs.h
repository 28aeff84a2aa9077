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

inline constexpr const char* kDuelWinner = "duel_winner";
inline constexpr const char* kDuelSeed = "duel_seed";

/// Shows what evolution added: its winner and its best seed, both new, on the same images.
std::vector<Trial> duel_trials(const Breeder& breeder, const Member& winner, const Member& seed, double images,
                               Random& random);

/// Ever smaller versions of the winner, which share that much effort. Those that would hardly learn are left out.
std::vector<Trial> front_trials(const Breeder& breeder, LayeredSpace& space, const Member& winner, std::int64_t weights,
                                double effort, Random& random);

}  // namespace evoconv
