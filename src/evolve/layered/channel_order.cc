#include "evolve/layered/channel_order.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/arithmetic.h"

namespace evoconv {
namespace {

using Figures = std::vector<double>;  ///< one for each channel

/// Whether each channel of the target comes from the same one of the source.
bool keeps_channels(const Graph& graph, const Edge& edge) {
  const Convolution* conv = edge.convolution();
  const int channels = graph.source(edge).channels;
  return conv == nullptr || (conv->groups == channels && conv->groups > 1 && graph.target(edge).channels == channels);
}

/// For each node, the first of those whose channels must move together with its own, or -1 if they cannot move.
std::vector<int> families_of(const Graph& graph) {
  std::vector<int> family(graph.nodes.size());
  std::iota(family.begin(), family.end(), 0);
  const auto join = [&](int first, int second) {
    std::ranges::replace(family, std::max(first, second), std::min(first, second));
  };
  for (const Edge& edge : graph.edges) {
    const bool is_kept = keeps_channels(graph, edge);
    if (is_kept) join(family[edge.from], family[edge.to]);
    if (is_kept ? graph.source(edge).channels == graph.target(edge).channels : edge.convolution()->groups == 1)
      continue;
    join(family[edge.from], -1);
    join(family[edge.to], -1);
  }
  for (int i = 0; i < count_of(family); ++i) {
    if (graph.nodes[i].role != Role::hidden) join(family[i], -1);
  }
  return family;
}

double energy(const Tensor& filter, int row, int column) {
  const std::size_t taps = static_cast<std::size_t>(filter.shape[2]) * filter.shape[3];
  const auto values = filter.values.subspan((static_cast<std::size_t>(row) * filter.shape[1] + column) * taps, taps);
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

/// Of an activation whose input is normal.
double variance_after(const Activation& activation, double mean, double deviation) {
  constexpr std::array kQuantiles{-1.6, -0.7, -0.2, 0.2, 0.7, 1.6};
  double sum = 0;
  double squares = 0;
  for (const double quantile : kQuantiles) {
    const double x = mean + deviation * quantile;
    const double y = std::min<double>(x * activation.gate(x), activation.cap);
    sum += y;
    squares += y * y;
  }
  return (squares - sum * sum / kQuantiles.size()) / kQuantiles.size();
}

/// The variance that each node's channels add to the next normalised nodes, or to the logits.
std::vector<Figures> effects_of(const Graph& graph, const Weights& weights) {
  std::vector<Figures> effects;
  effects.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) effects.emplace_back(node.shape.channels);
  const auto incoming = graph.incoming();
  for (int i = count_of(graph.nodes) - 1; i >= 0; --i) {
    const Node& node = graph.nodes[i];
    Figures gains = node.role == Role::output ? Figures(node.shape.channels, 1) : effects[i];
    for (int c = 0; c < node.shape.channels; ++c) {
      const auto value = [&](WeightKind kind) -> double { return weights.at({kind, node.id}).values[c]; };
      if (node.norm == Norm::none) {
        effects[i][c] = 0;
        continue;
      }
      const double scale = value(WeightKind::norm_scale);
      gains[c] = scale * scale / (std::abs(value(WeightKind::norm_variance)) + kNormEpsilon);
      effects[i][c] *= variance_after(node.activation, value(WeightKind::norm_shift), scale);
    }
    for (const int index : incoming[i]) {
      const Edge& edge = graph.edges[index];
      Figures& source = effects[edge.from];
      if (edge.convolution() == nullptr) {
        for (std::size_t c = 0; c < std::min(source.size(), gains.size()); ++c) source[c] += gains[c];
        continue;
      }
      const Tensor filter = weights.at({WeightKind::filter, edge.weights});
      for (int row = 0; row < filter.shape[0]; ++row) {
        const int first = row / (filter.shape[0] / edge.convolution()->groups) * filter.shape[1];
        for (int c = 0; c < filter.shape[1]; ++c) source[first + c] += gains[row] * energy(filter, row, c);
      }
    }
  }
  return effects;
}

/// Along the tensor's first axis, or its second.
void reorder(const MutableTensor& tensor, int axis, const std::vector<int>& order) {
  const std::vector<float> old(tensor.values.begin(), tensor.values.end());
  const std::size_t run = old.size() / tensor.shape[0] / (axis == 0 ? 1 : tensor.shape[1]);
  for (std::size_t i = 0; i < old.size(); ++i) {
    const std::size_t channel = i / run % order.size();
    tensor.values[i] = old[i - channel * run + order[channel] * run];
  }
}

}  // namespace

void sort_channels(const Graph& graph, Weights& weights) {
  const std::vector<int> family = families_of(graph);
  const std::vector<Figures> effects = effects_of(graph, weights);
  std::map<int, Figures> totals;
  for (int i = 0; i < count_of(family); ++i) {
    if (family[i] < 0) continue;
    Figures& total = totals.try_emplace(family[i], effects[i].size()).first->second;
    std::ranges::transform(total, effects[i], total.begin(), std::plus());
  }
  std::map<int, std::vector<int>> orders;
  for (const auto& [first, total] : totals) {
    std::vector<int>& order = orders[first] = std::vector<int>(total.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&figures = total](int channel) { return figures[channel]; });
  }
  const WeightLayout layout(graph);
  for (const Slot& slot : layout.slots()) {
    if (family[slot.node] >= 0) reorder(weights.at(slot.key), 0, orders.at(family[slot.node]));
  }
  for (const Edge& edge : graph.edges) {
    if (family[edge.from] >= 0 && !keeps_channels(graph, edge))
      reorder(weights.at({WeightKind::filter, edge.weights}), 1, orders.at(family[edge.from]));
  }
}

}  // namespace evoconv
