#include "network/cost.h"

#include <fmt/format.h>

#include <algorithm>

#include "network/footprint.h"
#include "network/network.h"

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

std::int64_t training_flops(const Graph& graph) {
  std::int64_t flops = 0;
  for (const Edge& edge : graph.edges)
    flops += edge_macs(graph, edge) * (graph.nodes[edge.from].role == Role::input ? 4 : 6);
  return flops;
}

Cost cost_of(const Graph& graph) {
  Cost cost;
  const WeightLayout layout(graph);
  for (const Slot& slot : layout.slots()) cost.weights += is_statistic(slot.key.kind) ? 0 : slot.size;
  for (const Edge& edge : graph.edges) cost.macs += edge_macs(graph, edge);
  cost.training_flops = training_flops(graph);
  return cost;
}

SizeLimits SizeLimits::times(double factor) const {
  const auto scaled = [&](std::int64_t limit) {
    return static_cast<std::int64_t>(factor * static_cast<double>(limit));
  };
  return {scaled(weights), scaled(macs), scaled(ram), scaled(flash)};
}

double SizeLimits::fullness(const Graph& graph) const {
  if (!any()) return 0;
  const auto share = [](std::int64_t used, std::int64_t limit) {
    return limit > 0 ? static_cast<double>(used) / static_cast<double>(limit) : 0;
  };
  const Cost cost = cost_of(graph);
  const Footprint footprint = are_of_int8() ? footprint_of(graph) : Footprint();
  return std::max({share(cost.weights, weights), share(cost.macs, macs), share(footprint.ram_bytes, ram),
                   share(footprint.flash_bytes, flash)});
}

std::string SizeLimits::describe(const Graph& graph) const {
  const Cost cost = cost_of(graph);
  const Footprint footprint = footprint_of(graph);
  const std::string size = fmt::format("{} weights and {} multiply-adds", cost.weights, cost.macs);
  return are_of_int8()
             ? fmt::format("{} bytes of RAM, {} of flash, {}", footprint.ram_bytes, footprint.flash_bytes, size)
             : size;
}

}  // namespace evoconv
