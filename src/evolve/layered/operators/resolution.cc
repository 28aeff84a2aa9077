#include <algorithm>

#include "evolve/layered/lowering.h"
#include "evolve/operator.h"

namespace evoconv {
namespace {

/// A layer takes the resolution of a neighbour, which moves the place where the maps shrink.
bool change_resolution(Mutation& mutation) {
  Genome& genome = mutation.genome;
  const auto is_hidden = [&](Id node) { return genome.node(node).role == Role::hidden; };
  const bool finer = mutation.random.chance(0.7);
  const EdgeGene* edge = mutation.pick_edge([&](const EdgeGene& gene) {
    return gene.enabled && is_hidden(finer ? gene.to : gene.from) &&
           halvings(genome.node(gene.from).shape, genome.node(gene.to).shape).value_or(0) > 0;
  });
  if (edge == nullptr) return false;
  Shape& shape = genome.node(finer ? edge->to : edge->from).shape;
  Shape wanted = finer ? genome.node(edge->from).shape : halved(shape);
  while (finer && halvings(wanted, shape) > 1) wanted = halved(wanted);
  shape = {shape.channels, wanted.height, wanted.width};
  return true;
}

}  // namespace

void register_resolution(Operators& operators) {
  operators.push_back(
      {"resolution", "Double or halve a layer's resolution", 3, Family::basic, {.reshapes = true}, change_resolution});
}

}  // namespace evoconv
