#include "evolve/layered/effort.h"

#include "network/cost.h"

namespace evoconv {
namespace {

// Fitted to timings of the CPU engine.
constexpr double kFastMac = 0.022;
constexpr double kDepthwiseMac = 0.06;
constexpr double kPointwiseMac = 0.13;
constexpr double kOtherMac = 0.035;
constexpr double kMovedValue = 1.0;
constexpr double kNormalisedValue = 1.0;
constexpr double kInputValue = 5;
constexpr double kWeight = 0.7;

double mac_effort(const Convolution& conv, const Shape& source) {
  if (conv.groups > 1 && conv.groups == source.channels) return kDepthwiseMac;
  if (conv.kernel.area() == 1) return kPointwiseMac;
  const bool is_fast =
      conv.groups == 1 && conv.kernel == Extent{3, 3} && conv.stride.area() == 1 && source.channels > 4;
  return is_fast ? kFastMac : kOtherMac;
}

}  // namespace

double input_effort(const Shape& image) { return kInputValue * static_cast<double>(image.size()); }

double effort_of(const Graph& graph) {
  double effort = input_effort(graph.input.image) + kWeight * static_cast<double>(cost_of(graph).weights);
  for (const Edge& edge : graph.edges) {
    const Shape& source = graph.source(edge);
    if (const Convolution* conv = edge.convolution()) {
      effort += mac_effort(*conv, source) * static_cast<double>(edge_macs(graph, edge));
      effort += kMovedValue * static_cast<double>(source.size() + graph.target(edge).size());
    } else {
      effort += kMovedValue * static_cast<double>(graph.target(edge).size());
    }
  }
  for (const Node& node : graph.nodes) {
    if (node.norm != Norm::none) effort += kNormalisedValue * static_cast<double>(node.shape.size());
  }
  return effort;
}

}  // namespace evoconv
