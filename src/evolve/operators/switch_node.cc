#include "evolve/operator.h"

namespace evoconv {
namespace {

template <bool kEnable>
bool switch_node(Mutation& mutation) {
  const std::vector<Id> nodes = mutation.shuffled_hidden_nodes(!kEnable);
  if (!nodes.empty()) mutation.genome.switch_node(nodes[0], kEnable);
  return !nodes.empty();
}

}  // namespace

void register_switch_node(Operators& operators) {
  operators.push_back(
      {"disable_node", "Switch a node and its edges off", 1.5, Family::node, {-1, std::nullopt}, switch_node<false>});
  operators.push_back(
      {"enable_node", "Switch a node and its edges back on", 1.5, Family::node, {1, std::nullopt}, switch_node<true>});
}

}  // namespace evoconv
