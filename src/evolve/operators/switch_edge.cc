#include "evolve/operator.h"

namespace evoconv {
namespace {

bool disable_edge(Mutation& mutation) {
  EdgeGene* edge = mutation.pick_enabled_edge();
  if (edge != nullptr) edge->enabled = false;
  return edge != nullptr;
}

bool enable_edge(Mutation& mutation) {
  const Genome& genome = mutation.genome;
  EdgeGene* edge = mutation.pick_edge([&](const EdgeGene& gene) {
    return !gene.enabled && genome.node(gene.from).enabled && genome.node(gene.to).enabled;
  });
  if (edge != nullptr) edge->enabled = true;
  return edge != nullptr;
}

}  // namespace

void register_switch_edge(Operators& operators) {
  operators.push_back({"disable_edge", "Switch an edge off", 2.5, Family::basic, {.edges = -1}, disable_edge});
  operators.push_back({"enable_edge", "Switch an edge back on", 2.5, Family::basic, {.edges = 1}, enable_edge});
}

}  // namespace evoconv
