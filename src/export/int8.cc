#include "export/int8.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "export/folding.h"

namespace evoconv {

Grid grid_of(const Model& model, const Node& node) {
  // Other images reach a little further than the sample, and a channel that the sample hardly woke may wake.
  constexpr double kHeadroom = 1.05;
  constexpr double kFinestShare = 1.0 / 32;
  const auto found = model.ranges.find(node.id);
  if (found == model.ranges.end()) {
    refuse("the model has no int8 ranges; `evoconv train MODEL DATA --epochs 0.01 --out NEW` adds them");
  }
  const auto lows = std::span(found->second).first(node.shape.channels);
  const auto highs = std::span(found->second).last(node.shape.channels);
  double below = 0;
  for (int c = 0; c < node.shape.channels; ++c)
    below += highs[c] > lows[c] ? -1.0 * lows[c] / (highs[c] - lows[c]) / node.shape.channels : 0;
  // Any negative value needs some room, however small the mean share of them is.
  const int room_below =
      std::ranges::min(lows) < 0 ? std::clamp(static_cast<int>(std::lround(255 * below)), 8, 247) : 0;
  Grid grid{Grid::kLowest + room_below, {}};
  for (int c = 0; c < node.shape.channels; ++c) {
    grid.steps.push_back(kHeadroom *
                         std::max(1.0 * highs[c] / (255 - room_below), -1.0 * lows[c] / std::max(room_below, 1)));
  }
  const double finest = std::max(kFinestShare * std::ranges::max(grid.steps), 1e-6);
  for (double& step : grid.steps) step = std::max(step, finest);
  return grid;
}

ByteFilter quantise(const Model& model, const Edge& edge) {
  const Tensor filter = model.network.weights.at({WeightKind::filter, edge.weights});
  const Grid grid = grid_of(model, model.network.graph.nodes[edge.from]);
  const std::vector<int> channels = source_channels(filter, edge.convolution()->groups);
  const auto on_bytes = [&](std::size_t i) { return filter.values[i] * grid.steps[channels[i]]; };
  const std::size_t row = channels.size() / filter.shape[0];
  ByteFilter bytes;
  for (std::size_t first = 0; first < channels.size(); first += row) {
    double largest = 1e-20;
    for (std::size_t i = first; i < first + row; ++i) largest = std::max(largest, std::abs(on_bytes(i)));
    const double scale = bytes.scales.emplace_back(largest / Grid::kHighest);
    for (std::size_t i = first; i < first + row; ++i)
      bytes.values.push_back(static_cast<std::int8_t>(std::lround(on_bytes(i) / scale)));
  }
  return bytes;
}

}  // namespace evoconv
