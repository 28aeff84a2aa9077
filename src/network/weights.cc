#include "network/weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/named_enum.h"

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

/// Finds the tensors that fit slots. Those of one kind mostly come in order, which saves a search.
class Finder {
 public:
  explicit Finder(const Weights& weights) : weights_(weights) { next_.fill(weights.end()); }

  const Tensor* operator()(const Slot& slot) {
    auto& next = next_[static_cast<std::size_t>(slot.key.kind)];
    const auto found = next != weights_.end() && next->first == slot.key ? next : weights_.find(slot.key);
    if (found == weights_.end()) return nullptr;
    next = std::next(found);
    const Tensor& tensor = found->second;
    return tensor.shape == slot.shape && std::ssize(tensor.values) == slot.size ? &tensor : nullptr;
  }

 private:
  const Weights& weights_;
  std::array<Weights::const_iterator, names_of(WeightKind()).size()> next_;
};

Tensor draw(const Slot& slot, double fan_in, Random& random) {
  const WeightKind kind = slot.key.kind;
  const bool multiplies =
      kind == WeightKind::pool_scale || kind == WeightKind::norm_scale || kind == WeightKind::norm_variance;
  Tensor tensor{slot.shape, std::vector<float>(slot.size, multiplies ? 1 : 0)};
  if (kind == WeightKind::filter) {
    const double deviation = std::sqrt(2 / fan_in);
    for (float& value : tensor.values) value = static_cast<float>(deviation * random.normal());
  }
  return tensor;
}

}  // namespace

std::string WeightKey::name() const { return fmt::format("{}.{}", name_of(kind), id); }

WeightLayout::WeightLayout(const Graph& graph) {
  slots_.reserve(graph.edges.size() + 4 * graph.nodes.size());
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
  auto& ids = index_[key.kind];
  const auto known = std::ranges::lower_bound(ids, std::pair(key.id, std::size_t{0}));
  if (known != ids.end() && known->first == key.id) {
    if (slots_[known->second].shape != shape) refuse("the edges that share {} differ in shape", key.name());
    return;
  }
  ids.emplace(known, key.id, slots_.size());
  const auto size = std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>());
  slots_.push_back({key, shape, size_, size, node});
  size_ += size;
}

std::int64_t WeightLayout::offset(WeightKind kind, Id id) const {
  const auto& ids = index_.at(kind);
  const auto found = std::ranges::lower_bound(ids, std::pair(id, std::size_t{0}));
  if (found == ids.end() || found->first != id) fail("the network has no tensor {}", WeightKey{kind, id}.name());
  return slots_[found->second].offset;
}

bool WeightLayout::fits(const Weights& weights) const { return std::ranges::all_of(slots_, Finder(weights)); }

std::vector<float> WeightLayout::flatten(const Weights& weights) const {
  std::vector<float> values;
  values.reserve(size_);
  Finder find(weights);
  for (const Slot& slot : slots_) {
    const Tensor* tensor = find(slot);
    if (tensor == nullptr) {
      refuse("the network needs a tensor {} of shape {}", slot.key.name(), fmt::join(slot.shape, "x"));
    }
    values.insert(values.end(), tensor->values.begin(), tensor->values.end());
  }
  return values;
}

Weights WeightLayout::unflatten(std::span<const float> values) const {
  Weights weights;
  for (const Slot& slot : slots_) {
    const auto part = values.subspan(slot.offset, slot.size);
    weights[slot.key] = {slot.shape, {part.begin(), part.end()}};
  }
  return weights;
}

Weights initialise(const Graph& graph, Random& random, const Weights& inherited) {
  const std::vector<double> fan_in = fan_in_by_node(graph);
  const WeightLayout layout(graph);
  Weights weights;
  Finder find(inherited);
  for (const Slot& slot : layout.slots()) {
    const Tensor* old = find(slot);
    weights.emplace_hint(weights.end(), slot.key, old != nullptr ? *old : draw(slot, fan_in[slot.node], random));
  }
  return weights;
}

}  // namespace evoconv
