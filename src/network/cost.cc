#include "network/cost.h"

#include <algorithm>

#include "network/weights.h"

namespace evoconv {

std::int64_t edge_macs(const Graph& graph, const Edge& edge) {
  const Convolution* conv = edge.convolution();
  if (conv == nullptr) return 0;
  const Shape& source = graph.source(edge);
  const Shape& target = graph.target(edge);
  const std::int64_t positions =
      std::int64_t{std::min(source.height, target.height)} * std::min(source.width, target.width);
  return positions * conv->kernel.area() * (source.channels / conv->groups) * target.channels;
}

Cost cost_of(const Graph& graph) {
  Cost cost;
  const WeightLayout layout(graph);
  for (const Slot& slot : layout.slots()) cost.weights += is_statistic(slot.key.kind) ? 0 : slot.size;
  for (const Edge& edge : graph.edges) {
    const std::int64_t macs = edge_macs(graph, edge);
    cost.macs += macs;
    cost.training_flops += macs * (graph.nodes[edge.from].role == Role::input ? 4 : 6);
  }
  return cost;
}

}  // namespace evoconv
