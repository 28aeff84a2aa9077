#include "network/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"

namespace evoconv {
namespace {

std::vector<double> fan_in_by_node(const Graph& graph) {
  std::vector<double> fan_in(graph.nodes.size());
  for (const Edge& edge : graph.edges) {
    const Convolution* conv = edge.convolution();
    const int inputs = conv != nullptr ? conv->kernel.area() * (graph.source(edge).channels / conv->groups) : 1;
    fan_in[edge.to] += inputs;
  }
  return fan_in;
}

void draw(std::span<float> values, WeightKind kind, double fan_in, Random& random) {
  if (kind == WeightKind::filter) {
    const double deviation = std::sqrt(2 / fan_in);
    for (float& value : values) value = static_cast<float>(deviation * random.normal());
  } else if (kind == WeightKind::pool_scale || kind == WeightKind::norm_scale || kind == WeightKind::norm_variance) {
    std::ranges::fill(values, 1);
  }
}

}  // namespace

WeightLayout::WeightLayout(const Graph& graph) {
  slots_.reserve(graph.edges.size() + 4 * graph.nodes.size());
  for (auto& ids : index_) ids.reserve(&ids == index_.data() ? graph.edges.size() : graph.nodes.size());
  for (const Edge& edge : graph.edges) {
    if (const Convolution* conv = edge.convolution()) {
      const int inputs = graph.source(edge).channels / conv->groups;
      add({WeightKind::filter, edge.weights}, {graph.target(edge).channels, inputs, conv->kernel.y, conv->kernel.x},
          edge.to);
    } else if (edge.pooling() != nullptr && edge.pooling()->scaled) {
      add({WeightKind::pool_scale, edge.weights}, {1}, edge.to);
    }
  }
  for (int i = 0; i < count_of(graph.nodes); ++i) {
    const Node& node = graph.nodes[i];
    if (node.bias) add({WeightKind::bias, node.bias_id()}, {node.shape.channels}, i);
    if (node.norm == Norm::none) continue;
    using enum WeightKind;
    for (const WeightKind kind : {norm_scale, norm_shift, norm_mean, norm_variance}) {
      add({kind, node.id}, {node.shape.channels}, i);
    }
  }
}

void WeightLayout::add(WeightKey key, Sides shape, int node) {
  auto& ids = index_.at(static_cast<std::size_t>(key.kind));
  const bool is_last = ids.empty() || ids.back().first < key.id;
  const auto known = is_last ? ids.end() : std::ranges::lower_bound(ids, std::pair(key.id, std::size_t{0}));
  if (known != ids.end() && known->first == key.id) {
    if (slots_[known->second].shape != shape) refuse("the edges that share {} differ in shape", key.name());
    return;
  }
  ids.emplace(known, key.id, slots_.size());
  slots_.push_back({key, shape, size_, shape.volume(), node});
  size_ += shape.volume();
}

std::int64_t WeightLayout::offset(WeightKind kind, Id id) const {
  const auto& ids = index_.at(static_cast<std::size_t>(kind));
  const auto found = std::ranges::lower_bound(ids, std::pair(id, std::size_t{0}));
  if (found == ids.end() || found->first != id) fail("the network has no tensor {}", WeightKey{kind, id}.name());
  return slots_[found->second].offset;
}

std::vector<std::span<const float>> WeightLayout::match(const Weights& weights) const {
  std::vector<std::span<const float>> matches(slots_.size());
  const std::vector<Weights::Entry>& entries = weights.entries();
  auto entry = entries.begin();
  for (const auto& ids : index_) {
    for (const auto& [id, place] : ids) {
      const Slot& slot = slots_[place];
      while (entry != entries.end() && entry->key < slot.key) ++entry;
      if (entry != entries.end() && entry->key == slot.key && entry->shape == slot.shape)
        matches[place] = weights[*entry].values;
    }
  }
  return matches;
}

bool WeightLayout::fits(const Weights& weights) const {
  return std::ranges::none_of(match(weights), [](std::span<const float> values) { return values.empty(); });
}

std::vector<float> WeightLayout::flatten(const Weights& weights) const {
  std::vector<float> values;
  values.reserve(size_);
  const auto matches = match(weights);
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (matches[i].empty())
      refuse("the network needs a tensor {} of shape {}", slots_[i].key.name(), fmt::join(slots_[i].shape, "x"));
    values.insert(values.end(), matches[i].begin(), matches[i].end());
  }
  return values;
}

Weights WeightLayout::unflatten(std::span<const float> values) const {
  Weights weights;
  weights.reserve(slots_.size(), size_);
  for (const auto& ids : index_) {
    for (const auto& [id, place] : ids) {
      const Slot& slot = slots_[place];
      weights.append(slot.key, {slot.shape, values.subspan(slot.offset, slot.size)});
    }
  }
  return weights;
}

Weights initialise(const Graph& graph, Random& random, const Weights& inherited) {
  const std::vector<double> fan_in = fan_in_by_node(graph);
  const WeightLayout layout(graph);
  const auto matches = layout.match(inherited);
  std::vector<float> values(layout.size());
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const Slot& slot = layout.slots()[i];
    const std::span<float> part = std::span(values).subspan(slot.offset, slot.size);
    std::ranges::copy(matches[i], part.begin());
    if (matches[i].empty()) draw(part, slot.key.kind, fan_in[slot.node], random);
  }
  return layout.unflatten(values);
}

}  // namespace evoconv
