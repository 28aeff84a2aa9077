#include <algorithm>

#include "base/arithmetic.h"
#include "evolve/operator.h"

namespace evoconv {
namespace {

/// The largest or the smallest of each dimension.
template <class Choose>
Shape extreme_shape(const Genome& genome, const std::vector<Id>& nodes, Choose choose) {
  Shape extreme = genome.node(nodes[0]).shape;
  for (const Id node : nodes) {
    for (int Shape::* side : {&Shape::channels, &Shape::height, &Shape::width}) {
      extreme.*side = choose(extreme.*side, genome.node(node).shape.*side);
    }
  }
  return extreme;
}

bool add_node(Mutation& mutation) {
  const double depth = mutation.random.uniform();
  const auto some_nodes = [&](auto accepts) {
    std::vector<Id> nodes =
        mutation.shuffled_nodes([&](const NodeGene& node) { return node.enabled && accepts(node); });
    nodes.resize(std::min(count_of(nodes), mutation.random.between(1, mutation.most_new_edges)));
    return nodes;
  };
  const std::vector<Id> sources = some_nodes([&](const NodeGene& node) { return node.depth < depth; });
  const std::vector<Id> targets = some_nodes([&](const NodeGene& node) { return node.depth > depth; });
  const Shape shape = mutation.space.shape_between(extreme_shape(mutation.genome, sources, std::ranges::max),
                                                   extreme_shape(mutation.genome, targets, std::ranges::min));
  const Id added = mutation.genome.add_node(mutation.innovations, Role::hidden, depth, shape);
  const Link in = mutation.space.draw_link(mutation.random);
  const Link out = mutation.space.draw_link(mutation.random);
  for (const Id source : sources) mutation.connect(source, added, in);
  for (const Id target : targets) mutation.connect(added, target, out);
  return true;
}

}  // namespace

void register_add_node(Operators& operators) {
  operators.push_back({"add_node", "Add a node at a random depth", 3, Family::node, {1, std::nullopt}, add_node});
}

}  // namespace evoconv
