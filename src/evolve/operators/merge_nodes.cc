#include <map>

#include "evolve/operator.h"

namespace evoconv {
namespace {

bool merge_nodes(Mutation& mutation) {
  Genome& genome = mutation.genome;
  const std::vector<Id> hidden = mutation.shuffled_hidden_nodes();
  if (hidden.size() < 2) return false;
  const NodeGene first = genome.node(hidden[0]);
  const NodeGene second = genome.node(hidden[1]);
  const auto is_parent = [&](Id node) { return node == first.innovation || node == second.innovation; };

  std::map<Id, EdgeGene> neighbours;
  for (const EdgeGene& edge : genome.edges) {
    if (edge.enabled && is_parent(edge.from) != is_parent(edge.to)) {
      neighbours.try_emplace(is_parent(edge.from) ? edge.to : edge.from, edge);
    }
  }
  genome.switch_node(first.innovation, false);
  genome.switch_node(second.innovation, false);
  const double depth = (first.depth + second.depth) / 2;
  const Shape shape = mutation.space.shape_between(first.shape, second.shape);
  const Id merged = genome.add_node(mutation.innovations, Role::hidden, depth, shape);
  for (const auto& [neighbour, edge] : neighbours) {
    if (genome.node(neighbour).depth < depth) mutation.connect_in_place_of(edge, neighbour, merged);
    if (genome.node(neighbour).depth > depth) mutation.connect_in_place_of(edge, merged, neighbour);
  }
  return true;
}

}  // namespace

void register_merge_nodes(Operators& operators) {
  operators.push_back({"merge_nodes",
                       "Replace two nodes by one with the edges of both",
                       2,
                       Family::node,
                       {-1, std::nullopt},
                       merge_nodes});
}

}  // namespace evoconv
