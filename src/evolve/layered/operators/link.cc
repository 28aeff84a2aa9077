#include "base/arithmetic.h"
#include "evolve/operator.h"

namespace evoconv {
namespace {

/// A random edge with a filter of its own choosing, or null.
Link* pick_link(Mutation& mutation, bool must_shrink = false) {
  const Genome& genome = mutation.genome;
  EdgeGene* edge = mutation.pick_edge([&](const EdgeGene& gene) {
    const NodeGene& target = genome.node(gene.to);
    return gene.enabled && gene.link.type != LinkType::pooling && target.role == Role::hidden &&
           (!must_shrink || genome.node(gene.from).shape.pixels() > target.shape.pixels());
  });
  return edge != nullptr ? &edge->link : nullptr;
}

bool change_kernel(Mutation& mutation) {
  Link* link = pick_link(mutation);
  if (link != nullptr) link->kernel = link->kernel != 3 ? 3 : mutation.random.chance(0.5) ? 1 : 5;
  return link != nullptr;
}

bool switch_separable(Mutation& mutation) {
  Link* link = pick_link(mutation);
  if (link != nullptr) link->type = link->type == LinkType::separable ? LinkType::convolution : LinkType::separable;
  return link != nullptr;
}

bool change_groups(Mutation& mutation) {
  Link* link = pick_link(mutation);
  if (link != nullptr) link->groups = link->groups != 2 ? 2 : mutation.random.chance(0.5) ? 1 : 4;
  return link != nullptr;
}

bool change_shrink(Mutation& mutation) {
  Link* link = pick_link(mutation, true);
  if (link == nullptr) return false;
  const int kinds = count_of(names_of(link->shrink));
  link->shrink = static_cast<Shrink>((static_cast<int>(link->shrink) + mutation.random.between(1, kinds - 1)) % kinds);
  return true;
}

}  // namespace

void register_link(Operators& operators) {
  const Effect effect{.relinks = true};
  operators.push_back({"kernel", "Change a filter between 1x1, 3x3 and 5x5", 1, Family::basic, effect, change_kernel});
  operators.push_back({"separable", "Turn a full convolution into a depthwise and a 1x1 one, or back", 1.5,
                       Family::basic, effect, switch_separable});
  operators.push_back(
      {"groups", "Change a convolution between 1, 2 and 4 groups", 0.5, Family::basic, effect, change_groups});
  operators.push_back(
      {"shrink", "Pool before a convolution, after it, or stride", 0.5, Family::basic, effect, change_shrink});
}

}  // namespace evoconv
