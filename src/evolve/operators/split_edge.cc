#include "evolve/operator.h"

namespace evoconv {
namespace {

bool split_edge(Mutation& mutation) {
  EdgeGene* edge = mutation.pick_enabled_edge();
  if (edge == nullptr) return false;
  const NodeGene source = mutation.genome.node(edge->from);
  const NodeGene target = mutation.genome.node(edge->to);
  const double depth = (source.depth + target.depth) / 2;
  if (depth <= source.depth || depth >= target.depth) return false;  // halved until nothing lies between

  edge->enabled = false;
  const auto [first, second] = mutation.space.split_link(edge->link, mutation.random);
  const EdgeGene old{.innovation = edge->innovation, .link = second};
  const Shape shape = mutation.space.shape_between(source.shape, target.shape);
  const Id middle = mutation.genome.add_node(mutation.innovations, Role::hidden, depth, shape);
  mutation.connect(source.innovation, middle, first);
  mutation.connect_in_place_of(old, middle, target.innovation);
  return true;
}

}  // namespace

void register_split_edge(Operators& operators) {
  operators.push_back({"split_edge", "Put a node in the middle of an edge", 3, Family::basic, {1, 1}, split_edge});
}

}  // namespace evoconv
