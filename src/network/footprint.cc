#include "network/footprint.h"

#include <utility>

#include "base/arithmetic.h"
#include "network/arena.h"

namespace evoconv {
namespace {

// The export's tests hold the compiled code to these two.
constexpr std::int64_t kCodeBytes = 6656;
constexpr std::int64_t kStackBytes = 512;
constexpr std::int64_t kConstantBytes = 4;

std::int64_t term_bytes(const Graph& graph, const Edge& edge, const Shape& target) {
  std::int64_t bytes = kDeviceTermBytes + kConstantBytes * target.channels;
  if (const Convolution* conv = edge.convolution()) {
    bytes += std::int64_t{conv->kernel.area()} * (graph.source(edge).channels / conv->groups) * target.channels;
  } else if (edge.pooling() != nullptr && edge.pooling()->kind == PoolKind::fractional_max) {
    bytes += kConstantBytes * (target.height + target.width);
  }
  return bytes;
}

}  // namespace

DevicePlan plan_device(const Graph& graph) {
  const auto incoming = graph.incoming();
  std::vector<std::vector<const Edge*>> outgoing(graph.nodes.size());
  for (const Edge& edge : graph.edges) outgoing[edge.from].push_back(&edge);
  const auto is_fused = [&](int node) {
    const Pooling* pool = outgoing[node].size() == 1 ? outgoing[node][0]->pooling() : nullptr;
    return pool != nullptr && pool->kind == PoolKind::max && !pool->scaled && graph.nodes[node].is_plain() &&
           incoming[node].size() == 1 && graph.edges[incoming[node][0]].convolution() != nullptr;
  };

  DevicePlan plan;
  std::vector<Lifetime> lifetimes(graph.nodes.size());
  for (int node = 0; node < count_of(graph.nodes); ++node) {
    if (is_fused(node)) continue;
    DeviceStep& step = plan.steps.emplace_back(DeviceStep{node});
    lifetimes[node] = {graph.nodes[node].role == Role::output ? 0 : graph.nodes[node].shape.size(), node, node};
    for (const int index : incoming[node]) {
      const Edge& edge = graph.edges[index];
      step.terms.push_back(is_fused(edge.from)
                               ? DeviceTerm{&graph.edges[incoming[edge.from][0]], edge.pooling()->window}
                               : DeviceTerm{&edge});
      lifetimes[step.terms.back().edge->from].last = node;
    }
  }
  const ArenaPlan arena = plan_arena(lifetimes);
  plan.arena = arena.size;
  std::int64_t classes = 0;
  for (DeviceStep& step : plan.steps) {
    const Node& node = graph.nodes[step.node];
    step.offset =
        node.role == Role::output ? std::exchange(classes, classes + node.shape.channels) : arena.offsets[step.node];
  }
  return plan;
}

Footprint footprint_of(const Graph& graph) {
  constexpr std::int64_t kActivationConstants = 3;
  const DevicePlan plan = plan_device(graph);
  const std::int64_t scores = kConstantBytes * graph.classes();
  Footprint footprint{graph.input.image.size() + scores + round_up(plan.arena, kConstantBytes) + kStackBytes,
                      kCodeBytes + scores};
  for (const DeviceStep& step : plan.steps) {
    const Node& node = graph.nodes[step.node];
    const int rows = node.role == Role::input || node.norm == Norm::after_activation ? 3 : 2;
    footprint.flash_bytes += kDeviceStepBytes + kConstantBytes * (kActivationConstants + rows * node.shape.channels);
    for (const DeviceTerm& term : step.terms) footprint.flash_bytes += term_bytes(graph, *term.edge, node.shape);
  }
  return footprint;
}

}  // namespace evoconv
