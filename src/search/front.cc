#include "search/front.h"

#include <algorithm>
#include <cmath>

#include "engine/job_json.h"

namespace evoconv {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Model, network, classes, strategy, genome)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Candidate, id, model, validation, fitness, origin, parents)

namespace {

/// Three to each doubling.
int size_class(const Cost& cost) { return static_cast<int>(3 * std::log2(static_cast<double>(cost.weights) + 1)); }

}  // namespace

void Front::add(const Candidate& candidate) {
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

Json Front::save() const {
  Json state = Json::array();
  for (const Entry& entry : entries_) state.push_back(entry.candidate);
  return state;
}

void Front::restore(const Json& state) {
  for (const Json& candidate : state) add(candidate);
}

}  // namespace evoconv
