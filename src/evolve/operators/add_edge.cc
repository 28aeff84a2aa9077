#include <set>

#include "evolve/operator.h"

namespace evoconv {
namespace {

bool add_edge(Mutation& mutation) {
  const Genome& genome = mutation.genome;
  std::set<std::pair<Id, Id>> taken;
  for (const EdgeGene& edge : genome.edges) taken.emplace(edge.from, edge.to);
  std::vector<std::pair<Id, Id>> open;
  for (const NodeGene& source : genome.nodes) {
    for (const NodeGene& target : genome.nodes) {
      const std::pair ends(source.innovation, target.innovation);
      if (source.enabled && target.enabled && source.depth < target.depth && !taken.contains(ends))
        open.push_back(ends);
    }
  }
  if (open.empty()) return false;
  const auto [from, to] = mutation.random.pick(open);
  mutation.connect(from, to, mutation.space.draw_link(mutation.random));
  return true;
}

}  // namespace

void register_add_edge(Operators& operators) {
  operators.push_back({"add_edge", "Connect two nodes", 3, Family::basic, {.edges = 1}, add_edge});
}

}  // namespace evoconv
