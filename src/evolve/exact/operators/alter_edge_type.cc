#include "evolve/operator.h"

namespace evoconv {
namespace {

bool alter_edge_type(Mutation& mutation) {
  EdgeGene* edge = mutation.pick_enabled_edge();
  if (edge == nullptr) return false;
  edge->link.type = edge->link.type == LinkType::pooling ? LinkType::convolution : LinkType::pooling;
  return true;
}

}  // namespace

void register_alter_edge_type(Operators& operators) {
  operators.push_back({"alter_edge_type",
                       "Turn a convolution into a pooling, or back",
                       2,
                       Family::pooling,
                       {.relinks = true},
                       alter_edge_type});
}

}  // namespace evoconv
