#include <algorithm>

#include "evolve/operator.h"

namespace evoconv {
namespace {

template <bool kHeight, bool kWidth>
bool resize(Mutation& mutation) {
  NodeGene* node = mutation.pick_hidden_node();
  if (node == nullptr) return false;
  const int size = mutation.random.between(1, mutation.most_resize);
  const int change = mutation.random.chance(0.5) ? size : -size;
  const Shape old = node->shape;
  if (kHeight) node->shape.height = std::max(1, old.height + change);
  if (kWidth) node->shape.width = std::max(1, old.width + change);
  return node->shape != old;
}

}  // namespace

void register_resize(Operators& operators) {
  const Effect effect{.reshapes = true};
  operators.push_back({"resize", "Change a node's height and width", 2, Family::basic, effect, resize<true, true>});
  operators.push_back({"resize_x", "Change a node's width", 1, Family::basic, effect, resize<false, true>});
  operators.push_back({"resize_y", "Change a node's height", 1, Family::basic, effect, resize<true, false>});
}

}  // namespace evoconv
