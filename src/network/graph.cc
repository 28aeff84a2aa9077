#include "network/graph.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"

namespace evoconv {
namespace {

bool is_sound(const Input& input) {
  const auto finite = [](float value) { return std::isfinite(value); };
  return is_sound(input.image) && input.padding >= 0 && input.padding <= kMaxSide &&
         count_of(input.mean) == input.image.channels && count_of(input.deviation) == input.image.channels &&
         std::ranges::all_of(input.mean, finite) &&
         std::ranges::all_of(input.deviation, [](float value) { return std::isnormal(value) && value > 0; });
}

bool is_sound(const Node& node, const Input& input) {
  if (!is_sound(node.shape) || node.activation.leak < 0 || node.activation.leak > 1 || node.activation.cap <= 0 ||
      node.activation.knee < 0 || node.activation.knee > node.activation.cap) {
    return false;
  }
  if (node.role == Role::output) return node.shape.pixels() == 1;
  return node.role == Role::hidden ||
         (node.is_plain() && node.shape == input.padded(node.shape.channels) && node.first_channel >= 0 &&
          node.first_channel <= input.image.channels - node.shape.channels);
}

bool spans(int source, int target, int kernel, int stride, int padding) {
  return kernel >= 1 && kernel <= kMaxSide && stride >= 1 && stride <= kMaxSide && padding >= 0 && padding < kernel &&
         source + 2 * padding >= kernel && (source + 2 * padding - kernel) / stride + 1 == target;
}

bool fits(const Convolution& conv, const Shape& source, const Shape& target) {
  return conv.groups >= 1 && source.channels % conv.groups == 0 && target.channels % conv.groups == 0 &&
         spans(source.height, target.height, conv.kernel.y, conv.stride.y, conv.padding.y) &&
         spans(source.width, target.width, conv.kernel.x, conv.stride.x, conv.padding.x) &&
         std::int64_t{conv.kernel.area()} * (source.channels / conv.groups) * target.channels <= kMaxShapeSize;
}

bool fits(const Pooling& pool, const Shape& source, const Shape& target) {
  const int most_overlap = pool.kind == PoolKind::fractional_max ? kMaxSide : 0;
  return source.channels == target.channels && pool.overlap >= 0 && pool.overlap <= most_overlap &&
         (pool.kind == PoolKind::fractional_max ||
          (spans(source.height, target.height, pool.window.y, pool.window.y, 0) &&
           spans(source.width, target.width, pool.window.x, pool.window.x, 0)));
}

bool fits(const Identity& /*identity*/, const Shape& source, const Shape& target) {
  return source.height == target.height && source.width == target.width;
}

}  // namespace

double Activation::gate(double x) const {
  if (knee == 0) return x > 0 ? 1 : leak;
  return std::clamp<double>(0.5 + x / (2 * knee), leak, 1);
}

Input plain_input(const Shape& image) {
  return {image, std::vector<float>(image.channels, 0), std::vector<float>(image.channels, 1)};
}

int Graph::add(const Node& node) {
  nodes.push_back(node);
  return count_of(nodes) - 1;
}

int Graph::classes() const {
  int total = 0;
  for (const Node& node : nodes) total += node.role == Role::output ? node.shape.channels : 0;
  return total;
}

std::vector<std::vector<int>> Graph::incoming() const {
  std::vector<std::vector<int>> lists(nodes.size());
  for (int i = 0; i < count_of(edges); ++i) lists[edges[i].to].push_back(i);
  return lists;
}

Convolution bridge(const Shape& source, const Shape& target) {
  const Extent growth{target.height - source.height, target.width - source.width};
  return {.kernel = {std::abs(growth.y) + 1, std::abs(growth.x) + 1},
          .padding = {std::max(growth.y, 0), std::max(growth.x, 0)}};
}

void validate(const Graph& graph) {
  if (!is_sound(graph.input)) refuse("the network's input size or standardisation is out of range");
  std::vector<Id> ids(graph.nodes.size());
  std::ranges::transform(graph.nodes, ids.begin(), &Node::id);
  std::ranges::sort(ids);
  if (const auto twin = std::ranges::adjacent_find(ids); twin != ids.end()) refuse("two nodes have the id {}", *twin);
  for (const Node& node : graph.nodes) {
    if (!is_sound(node, graph.input)) refuse("node {} has a size or an activation that its role forbids", node.id);
  }
  std::vector<bool> fed(graph.nodes.size());
  std::vector<bool> used(graph.nodes.size());
  for (const Edge& edge : graph.edges) {
    if (edge.from < 0 || edge.from >= edge.to || edge.to >= count_of(graph.nodes) ||
        graph.nodes[edge.from].role == Role::output || graph.nodes[edge.to].role == Role::input) {
      refuse("an edge does not run forward from one node to another");
    }
    if (!std::visit([&](const auto& op) { return fits(op, graph.source(edge), graph.target(edge)); }, edge.operation)) {
      refuse("the edge from node {} to node {} does not fit their sizes", graph.nodes[edge.from].id,
             graph.nodes[edge.to].id);
    }
    used[edge.from] = true;
    fed[edge.to] = true;
  }
  for (int i = 0; i < count_of(graph.nodes); ++i) {
    const Node& node = graph.nodes[i];
    if (node.role != Role::input && !fed[i]) refuse("node {} has no incoming edge", node.id);
    if (node.role == Role::hidden && !used[i]) refuse("node {} has no outgoing edge", node.id);
  }
  if (graph.classes() == 0) refuse("the network has no output node");
}

}  // namespace evoconv
