#include "evolve/crossover.h"

#include <algorithm>
#include <iterator>

namespace evoconv {

Genome crossover(const Genome& fitter, const Genome& other, const CrossoverRates& rates, Random& random) {
  Genome child;
  std::ranges::set_union(fitter.nodes, other.nodes, std::back_inserter(child.nodes), {}, &NodeGene::innovation,
                         &NodeGene::innovation);
  std::ranges::set_union(fitter.edges, other.edges, std::back_inserter(child.edges), {}, &EdgeGene::innovation,
                         &EdgeGene::innovation);
  for (EdgeGene& edge : child.edges) {
    const auto is_in = [&](const Genome& parent) {
      return std::ranges::binary_search(parent.edges, edge.innovation, {}, &EdgeGene::innovation);
    };
    if (!is_in(other)) edge.enabled = edge.enabled && random.chance(rates.fitter);
    if (!is_in(fitter)) edge.enabled = edge.enabled && random.chance(rates.other);
    edge.enabled = edge.enabled && child.node(edge.from).enabled && child.node(edge.to).enabled;
  }
  return child;
}

}  // namespace evoconv
