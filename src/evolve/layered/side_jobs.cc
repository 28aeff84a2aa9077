#include "evolve/layered/side_jobs.h"

#include "evolve/layered/effort.h"

namespace evoconv {

std::vector<Trial> duel_trials(const Breeder& breeder, const Member& winner, const Member& seed, double images,
                               Random& random) {
  std::vector<Trial> trials;
  for (const auto& [member, origin] : {std::pair(&winner, kDuelWinner), std::pair(&seed, kDuelSeed)}) {
    if (auto child = breeder.raise({.genome = member->genome, .origin = origin, .parents = {winner.id}}, random))
      trials.push_back({std::move(*child), images});
  }
  return trials;
}

std::vector<Trial> front_trials(const Breeder& breeder, LayeredSpace& space, const Member& winner, std::int64_t weights,
                                double effort, Random& random) {
  constexpr int kSizes = 4;
  constexpr double kFewestImages = 20e3;
  std::vector<Trial> trials;
  for (int i = 0; i < kSizes; ++i) {
    weights = weights / 3 + 1;
    Genome genome = winner.genome;
    space.scale_to_fit(genome, {{.weights = weights}});
    auto child = breeder.raise({.genome = genome, .origin = "front", .parents = {winner.id}}, random);
    const double images = child ? effort / kSizes / effort_of(child->graph) : 0;
    if (child && images >= kFewestImages) trials.push_back({std::move(*child), images});
  }
  return trials;
}

}  // namespace evoconv
