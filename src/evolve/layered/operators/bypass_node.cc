#include "evolve/operator.h"

namespace evoconv {
namespace {

/// The reverse of splitting an edge.
bool bypass_node(Mutation& mutation) {
  const NodeGene* picked = mutation.pick_hidden_node();
  if (picked == nullptr) return false;
  const Id node = picked->innovation;
  Genome& genome = mutation.genome;
  const EdgeGene* in = mutation.pick_edge([&](const EdgeGene& edge) { return edge.enabled && edge.to == node; });
  if (in == nullptr) return false;
  const Id source = in->from;
  for (const EdgeGene& out : std::vector(genome.edges)) {
    if (!out.enabled || out.from != node) continue;
    if (EdgeGene* old =
            mutation.pick_edge([&](const EdgeGene& edge) { return edge.from == source && edge.to == out.to; })) {
      if (!old->enabled) old->link = out.link;
      old->enabled = true;
    } else {
      mutation.connect_in_place_of(out, source, out.to);
    }
  }
  genome.switch_node(node, false);
  return true;
}

}  // namespace

void register_bypass_node(Operators& operators) {
  operators.push_back(
      {"bypass_node", "Take a layer out and join its neighbours", 0.5, Family::node, {-1, std::nullopt}, bypass_node});
}

}  // namespace evoconv
