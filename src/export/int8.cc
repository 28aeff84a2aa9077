#include "export/int8.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "base/arithmetic.h"
#include "base/error.h"
#include "engine/cpu/cpu.h"
#include "export/folding.h"
#include "network/footprint.h"

namespace evoconv {
namespace {

constexpr int kLowest = -128;
constexpr int kHighest = 127;

/// Each convolution gets a filter of its own, since rounding depends on its source.
Network with_rounded_filters(const Model& model) {
  Network network = model.network;
  std::erase_if(network.weights, [](const auto& entry) { return entry.first.kind == WeightKind::filter; });
  Id next = 0;
  for (Edge& edge : network.graph.edges) {
    if (edge.convolution() == nullptr) continue;
    Tensor filter = model.network.weights.at({WeightKind::filter, edge.weights});
    const ByteFilter bytes = quantise(model, edge);
    const Grid grid = grid_of(model, network.graph.nodes[edge.from]);
    const std::vector<int> channels = source_channels(filter, edge.convolution()->groups);
    for (std::size_t i = 0; i < channels.size(); ++i) {
      filter.values[i] = static_cast<float>(bytes.values[i] * bytes.scales[i * bytes.scales.size() / channels.size()] /
                                            grid.steps[channels[i]]);
    }
    network.weights[{WeightKind::filter, edge.weights = next++}] = std::move(filter);
  }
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
    const auto low = static_cast<float>(kLowest - grid.zero);
    const auto high = static_cast<float>(kHighest - grid.zero);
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

Ranges calibrate(const Network& network, const Dataset& data, int threads) {
  constexpr int kImages = 1024;
  const std::vector<int>& train = data[Split::train];
  std::vector<int> sample(std::min(kImages, count_of(train)));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = train[i * train.size() / sample.size()];
  Ranges ranges;
  std::mutex mutex;
  const Tap watch = [&](int index, const TappedMaps& maps) {
    std::vector<float> lows(maps.channels * maps.lanes);
    std::vector<float> highs(lows.size());
    maps.for_each([&](int channel, std::span<float> lanes) {
      float* low = &lows[channel * lanes.size()];
      float* high = &highs[channel * lanes.size()];
      for (std::size_t i = 0; i < lanes.size(); ++i) {
        low[i] = lanes[i] < low[i] ? lanes[i] : low[i];
        high[i] = lanes[i] > high[i] ? lanes[i] : high[i];
      }
    });
    const std::scoped_lock lock(mutex);
    std::vector<float>& range = ranges[network.graph.nodes[index].id];
    range.resize(2 * maps.channels);
    for (int i = 0; i < count_of(lows); ++i) {
      const int channel = i / maps.lanes;
      range[channel] = std::min(range[channel], lows[i]);
      range[maps.channels + channel] = std::max(range[maps.channels + channel], highs[i]);
    }
  };
  ThreadPool pool(threads);
  Predictor(network.graph, cpu::backend(), pool, threads, watch)
      .logits(WeightLayout(network.graph).flatten(network.weights), data.images, sample);
  return ranges;
}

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
  Grid grid{kLowest + room_below, {}};
  for (int c = 0; c < node.shape.channels; ++c) {
    grid.steps.push_back(kHeadroom *
                         std::max(1.0 * highs[c] / (255 - room_below), -1.0 * lows[c] / std::max(room_below, 1)));
  }
  const double finest = std::max(kFinestShare * std::ranges::max(grid.steps), 1e-6);
  for (double& step : grid.steps) step = std::max(step, finest);
  return grid;
}

ByteFilter quantise(const Model& model, const Edge& edge) {
  const Tensor& filter = model.network.weights.at({WeightKind::filter, edge.weights});
  const Grid grid = grid_of(model, model.network.graph.nodes[edge.from]);
  const std::vector<int> channels = source_channels(filter, edge.convolution()->groups);
  const auto on_bytes = [&](std::size_t i) { return filter.values[i] * grid.steps[channels[i]]; };
  const std::size_t row = channels.size() / filter.shape[0];
  ByteFilter bytes;
  for (std::size_t first = 0; first < channels.size(); first += row) {
    double largest = 1e-20;
    for (std::size_t i = first; i < first + row; ++i) largest = std::max(largest, std::abs(on_bytes(i)));
    const double scale = bytes.scales.emplace_back(largest / kHighest);
    for (std::size_t i = first; i < first + row; ++i)
      bytes.values.push_back(static_cast<std::int8_t>(std::lround(on_bytes(i) / scale)));
  }
  return bytes;
}

Inference::Inference(const Model& model, bool in_int8, int threads)
    : Inference(in_int8 ? with_rounded_filters(model) : model.network, in_int8 ? rounding_tap(model) : Tap(), threads) {
}

Inference::Inference(const Network& network, const Tap& tap, int threads)
    : pool_(threads),
      weights_(WeightLayout(network.graph).flatten(network.weights)),
      predictor_(network.graph, cpu::backend(), pool_, threads, tap) {}

}  // namespace evoconv
