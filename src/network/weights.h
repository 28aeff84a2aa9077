#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/random.h"
#include "network/graph.h"

namespace evoconv {

enum class WeightKind : std::uint8_t { filter, pool_scale, bias, norm_scale, norm_shift, norm_mean, norm_variance };
constexpr auto names_of(WeightKind /*tag*/) {
  return std::array{"filter", "pool_scale", "bias", "norm_scale", "norm_shift", "norm_mean", "norm_variance"};
}

/// Running statistics are measured, not trained.
constexpr bool is_statistic(WeightKind kind) {
  return kind == WeightKind::norm_mean || kind == WeightKind::norm_variance;
}

struct WeightKey {
  WeightKind kind = WeightKind::filter;
  Id id = 0;

  /// As in "filter.12".
  [[nodiscard]] std::string name() const;
  auto operator<=>(const WeightKey&) const = default;
};

/// A filter is [output channel][input channel of the group][row][column]; all others have one dimension.
struct Tensor {
  std::vector<int> shape;
  std::vector<float> values;

  bool operator==(const Tensor&) const = default;
};

using Weights = std::map<WeightKey, Tensor>;

struct Network {
  Graph graph;
  Weights weights;
};

/// One tensor that a graph needs, and its place in the flat vector that engines train.
struct Slot {
  WeightKey key;
  std::vector<int> shape;
  std::int64_t offset = 0;
  std::int64_t size = 0;
  int node = 0;  ///< the index of the (first) node that it feeds
};

class WeightLayout {
 public:
  /// Throws InputError if edges that share a filter disagree on its shape.
  explicit WeightLayout(const Graph& graph);

  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t offset(WeightKind kind, Id id) const;

  /// Throws InputError if a tensor is missing or has another shape. Extra tensors are ignored.
  [[nodiscard]] std::vector<float> flatten(const Weights& weights) const;
  [[nodiscard]] Weights unflatten(std::span<const float> values) const;

 private:
  void add(WeightKey key, std::vector<int> shape, int node);

  std::vector<Slot> slots_;
  std::map<WeightKind, std::vector<std::pair<Id, std::size_t>>> index_;  ///< each list sorted
  std::int64_t size_ = 0;
};

/// Weights for the graph: those of `inherited` that have the right key and shape, and new ones for the rest. New
/// filters are drawn with variance 2/n, where n counts the weights into one neuron of the node (He et al.).
Weights initialise(const Graph& graph, Random& random, const Weights& inherited = {});

}  // namespace evoconv
