#include "search/front.h"

#include <algorithm>
#include <cmath>

namespace evoconv {
namespace {

/// Three to each doubling.
int size_class(const Cost& cost) { return static_cast<int>(3 * std::log2(static_cast<double>(cost.weights) + 1)); }

}  // namespace

void Front::on_candidate(const Candidate& candidate) {
  const Cost cost = cost_of(candidate.model.network.graph);
  const int size = size_class(cost);
  const auto beats_it = [&](const Entry& entry) {
    return size_class(entry.cost) <= size && entry.candidate.fitness <= candidate.fitness;
  };
  if (std::ranges::any_of(entries_, beats_it)) return;
  std::erase_if(entries_, [&](const Entry& entry) {
    return size_class(entry.cost) >= size && entry.candidate.fitness >= candidate.fitness;
  });
  const auto weights = [](const Entry& entry) { return entry.cost.weights; };
  entries_.insert(std::ranges::upper_bound(entries_, cost.weights, {}, weights), {candidate, cost});
}

}  // namespace evoconv
