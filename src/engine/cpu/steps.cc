#include "engine/cpu/steps.h"

#include <algorithm>
#include <utility>

namespace evoconv::cpu {
namespace {

KernelFactory convolution_factory(const Convolution& conv, const Shape& source, const Shape& target) {
  if (conv.stride != Extent{1, 1}) return patch_convolution_kernel;
  if (source.channels == 1 && target.channels == 1 && (conv.padding.x == 0 || conv.padding.x == conv.kernel.x - 1)) {
    return target.pixels() == 1 && conv.padding == Extent{0, 0} ? map_product_kernel : map_convolution_kernel;
  }
  if (conv.groups == 1 && target.pixels() == 1 && conv.padding == Extent{0, 0} &&
      (source.channels == 1 || source.pixels() == 1)) {
    return dense_kernel;
  }
  if (conv.groups == 1 && conv.kernel == Extent{3, 3} && target.pixels() > 4) {
    return winograd_kernel;
  }
  const int side = conv.kernel.x;
  if (conv.groups == source.channels && source == target && (side == 3 || side == 5) && conv.kernel.y == side) {
    return depthwise_kernel;
  }
  return patch_convolution_kernel;
}

KernelFactory edge_factory(const Graph& graph, const Edge& edge) {
  if (const Convolution* conv = edge.convolution()) {
    return convolution_factory(*conv, graph.source(edge), graph.target(edge));
  }
  return edge.pooling() != nullptr ? pooling_kernel : identity_kernel;
}

/// The node's only outgoing edge, if it is a 2x2 pooling of that kind and the node does nothing of its own.
const Edge* only_pooling(const Graph& graph, int node, PoolKind kind) {
  if (!graph.nodes[node].is_plain() || std::ranges::count(graph.edges, node, &Edge::from) != 1) return nullptr;
  const Edge& edge = *std::ranges::find(graph.edges, node, &Edge::from);
  return edge.pooling() != nullptr && *edge.pooling() == Pooling{kind, {2, 2}} ? &edge : nullptr;
}

/// Whether the node only carries a convolution's result into a max pooling, so that one kernel can do both.
bool is_fusable(const Graph& graph, int node, const std::vector<int>& incoming) {
  if (incoming.size() != 1 || only_pooling(graph, node, PoolKind::max) == nullptr) return false;
  const KernelFactory factory = edge_factory(graph, graph.edges[incoming[0]]);
  return factory == winograd_kernel || factory == patch_convolution_kernel;
}

}  // namespace

std::vector<Step> order_steps(const Graph& graph, const ExecutorOptions& options) {
  const auto incoming = graph.incoming();
  std::vector<bool> fused(graph.nodes.size());
  std::vector<bool> done(graph.nodes.size());

  // An image that is only averaged down never has to be stored at its full size.
  const auto input_step = [&](int node) {
    Step step{input_kernel, node, node};
    while (!options.tap && graph.input.padding == 0 && step.shrink < kLargestShrink) {
      const Edge* pool = only_pooling(graph, step.to, PoolKind::average);
      if (pool == nullptr || incoming[pool->to].size() != 1 || !graph.nodes[pool->to].is_plain()) break;
      step.to = pool->to;
      step.shrink *= 2;
      done[step.to] = true;
    }
    return step;
  };

  // The products from a map follow it at once, while it is in cache.
  const auto is_product = [&](const Edge& edge) { return edge_factory(graph, edge) == map_product_kernel; };
  std::vector<std::vector<const Edge*>> products(graph.nodes.size());
  for (const Edge& edge : graph.edges) {
    if (is_product(edge)) products[edge.from].push_back(&edge);
  }

  std::vector<Step> steps;
  for (int i = 0; i < count_of(graph.nodes); ++i) {
    fused[i] = is_fusable(graph, i, incoming[i]);
    if (fused[i]) continue;
    for (const int index : incoming[i]) {
      if (done[i] || is_product(graph.edges[index])) continue;
      const int from = graph.edges[index].from;
      const Edge& edge = graph.edges[fused[from] ? incoming[from][0] : index];
      steps.push_back({edge_factory(graph, edge), edge.from, i, &edge, fused[from]});
    }
    if (graph.nodes[i].role == Role::input) steps.push_back(input_step(i));
    if (!graph.nodes[i].is_plain()) steps.push_back({node_kernel, i, i});
    bool is_sibling = false;
    for (const Edge* edge : products[i]) {
      steps.push_back({map_product_kernel, i, edge->to, edge, false, 1, std::exchange(is_sibling, true)});
    }
  }
  return steps;
}

}  // namespace evoconv::cpu
