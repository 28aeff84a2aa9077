#include "evolve/layered/side_jobs.h"

#include "evolve/layered/effort.h"

namespace evoconv {

constexpr const char* kDuelWinner = "duel_winner";
constexpr const char* kDuelSeed = "duel_seed";

std::vector<Trial> Duel::trials(const Breeder& breeder, const Member& winner, const Member& seed, double images,
                                Random& random) {
  seed_won = expressed(winner.genome) == expressed(seed.genome);
  if (seed_won) return {};
  std::vector<Trial> trials;
  for (const auto& [member, origin] : {std::pair(&winner, kDuelWinner), std::pair(&seed, kDuelSeed)}) {
    if (auto child = breeder.raise({.genome = member->genome, .origin = origin, .parents = {winner.id}}, random))
      trials.push_back({std::move(*child), images});
  }
  return trials;
}

void Duel::absorb(const Trial& trial, const Result& result) {
  const std::string& origin = trial.child.member.origin;
  if (result.validation && (origin == kDuelWinner || origin == kDuelSeed) &&
      static_cast<double>(result.end) >= trial.images)
    accuracies[origin] = result.validation->accuracy();
}

std::optional<double> Duel::gain() const {
  if (seed_won) return 0;
  if (accuracies.size() < 2) return std::nullopt;
  return accuracies.at(kDuelWinner) - accuracies.at(kDuelSeed);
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
    const bool is_smallest = space.fullness(genome, {{.weights = weights}}) > 1;
    auto child =
        breeder.raise({.genome = genome, .weights = winner.weights, .origin = "front", .parents = {winner.id}}, random);
    const double images = child ? effort / kSizes / effort_of(child->graph) : 0;
    if (child && images >= kFewestImages) trials.push_back({std::move(*child), images});
    if (is_smallest) break;
  }
  return trials;
}

}  // namespace evoconv
