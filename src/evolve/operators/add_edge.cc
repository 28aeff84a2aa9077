#include "evolve/operator.h"

namespace evoconv {
namespace {

bool add_edge(Mutation& mutation) {
  const Genome& genome = mutation.genome;
  const std::vector<NodeGene>& nodes = genome.nodes;
  const auto place = [&](const NodeGene& source, const NodeGene& target) {
    return (&source - nodes.data()) * std::ssize(nodes) + (&target - nodes.data());
  };
  std::vector<bool> taken(nodes.size() * nodes.size());
  for (const EdgeGene& edge : genome.edges) taken[place(genome.node(edge.from), genome.node(edge.to))] = true;
  std::vector<std::pair<Id, Id>> open;
  for (const NodeGene& source : nodes) {
    for (const NodeGene& target : nodes) {
      if (source.enabled && target.enabled && source.depth < target.depth && !taken[place(source, target)])
        open.emplace_back(source.innovation, target.innovation);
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
