#include <array>

#include "base/arithmetic.h"
#include "evolve/operator.h"

namespace evoconv {
namespace {

/// Calls `give(half, edge)` so that each half gets an edge. A lone edge goes to both.
template <class Give>
void deal(std::vector<EdgeGene> edges, Random& random, Give give) {
  random.shuffle(edges);
  if (edges.size() == 1) edges.push_back(edges[0]);
  for (int i = 0; i < count_of(edges); ++i) give(i < 2 ? i : random.below(2), edges[i]);
}

bool split_node(Mutation& mutation) {
  const NodeGene* picked = mutation.pick_hidden_node();
  if (picked == nullptr) return false;
  const NodeGene parent = *picked;
  Genome& genome = mutation.genome;
  std::vector<EdgeGene> incoming;
  std::vector<EdgeGene> outgoing;
  for (const EdgeGene& edge : genome.edges) {
    if (edge.enabled && edge.to == parent.innovation) incoming.push_back(edge);
    if (edge.enabled && edge.from == parent.innovation) outgoing.push_back(edge);
  }
  if (incoming.empty() || outgoing.empty()) return false;

  genome.switch_node(parent.innovation, false);
  std::array<Id, 2> halves{};
  for (Id& half : halves) half = genome.add_node(mutation.innovations, Role::hidden, parent.depth, parent.shape);
  deal(incoming, mutation.random,
       [&](int half, const EdgeGene& edge) { mutation.connect_in_place_of(edge, edge.from, halves[half]); });
  deal(outgoing, mutation.random,
       [&](int half, const EdgeGene& edge) { mutation.connect_in_place_of(edge, halves[half], edge.to); });
  return true;
}

}  // namespace

void register_split_node(Operators& operators) {
  operators.push_back(
      {"split_node", "Replace a node by two that share out its edges", 2, Family::node, {1, std::nullopt}, split_node});
}

}  // namespace evoconv
