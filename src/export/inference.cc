#include "engine/cpu/cpu.h"
#include "export/folding.h"
#include "export/int8.h"
#include "network/footprint.h"

namespace evoconv {
namespace {

/// Each convolution gets a filter of its own, since rounding depends on its source.
Network with_rounded_filters(const Model& model) {
  Network network{model.network.graph, {}};
  Id next = 0;
  for (Edge& edge : network.graph.edges) {
    if (edge.convolution() == nullptr) continue;
    const Tensor filter = model.network.weights.at({WeightKind::filter, edge.weights});
    const ByteFilter bytes = quantise(model, edge);
    const Grid grid = grid_of(model, network.graph.nodes[edge.from]);
    const std::vector<int> channels = source_channels(filter, edge.convolution()->groups);
    std::vector<float> values(channels.size());
    for (std::size_t i = 0; i < channels.size(); ++i) {
      values[i] = static_cast<float>(bytes.values[i] * bytes.scales[i * bytes.scales.size() / channels.size()] /
                                     grid.steps[channels[i]]);
    }
    network.weights.append({WeightKind::filter, edge.weights = next++}, {filter.shape, values});
  }
  network.weights.fill_from(model.network.weights, [](WeightKey key) { return key.kind != WeightKind::filter; });
  return network;
}

Tap rounding_tap(const Model& model) {
  const Graph& graph = model.network.graph;
  std::vector<Grid> grids(graph.nodes.size());
  for (const DeviceStep& step : plan_device(graph).steps) {
    if (graph.nodes[step.node].role != Role::output) grids[step.node] = grid_of(model, graph.nodes[step.node]);
  }
  return [grids = std::move(grids)](int node, const TappedMaps& maps) {
    // Adding this and taking it away rounds, in a loop that the compiler can vectorise.
    constexpr float kRounder = 0x1.8p23F;
    const Grid& grid = grids[node];
    if (grid.steps.empty()) return;
    const auto low = static_cast<float>(Grid::kLowest - grid.zero);
    const auto high = static_cast<float>(Grid::kHighest - grid.zero);
    maps.for_each([&](int channel, std::span<float> lanes) {
      const auto step = static_cast<float>(grid.steps[channel]);
      const float inverse = 1 / step;
      for (float& value : lanes) {
        const float rounded = value * inverse + kRounder - kRounder;
        const float raised = rounded > low ? rounded : low;
        value = (raised < high ? raised : high) * step;
      }
    });
  };
}

}  // namespace

Inference::Inference(const Model& model, bool in_int8, int threads)
    : Inference(in_int8 ? with_rounded_filters(model) : model.network, in_int8 ? rounding_tap(model) : Tap(), threads) {
}

Inference::Inference(const Network& network, const Tap& tap, int threads)
    : pool_(threads),
      weights_(WeightLayout(network.graph).flatten(network.weights)),
      predictor_(network.graph, cpu::backend(), pool_, threads, tap) {}

}  // namespace evoconv
