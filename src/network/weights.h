#pragma once

#include <algorithm>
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

/// A tensor's sizes. EXACT's networks have hundreds of tensors, which are copied often, so these are not on the heap.
struct Sides {
  Sides() = default;
  Sides(std::initializer_list<int> sizes) {
    for (const int size : sizes) all.at(count++) = size;
  }

  [[nodiscard]] const int* begin() const { return all.data(); }
  [[nodiscard]] const int* end() const { return all.data() + std::min<std::size_t>(count, all.size()); }
  int operator[](int axis) const { return all[axis]; }
  bool operator==(const Sides&) const = default;

  std::array<int, 4> all{1, 1, 1, 1};
  std::uint8_t count = 0;
};

/// A filter is [output channel][input channel of the group][row][column]; all others have one dimension.
struct Tensor {
  Sides shape;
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
  Sides shape;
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

  /// Whether `flatten` would take them.
  [[nodiscard]] bool fits(const Weights& weights) const;
  /// Throws InputError if a tensor is missing or has another shape. Extra tensors are ignored.
  [[nodiscard]] std::vector<float> flatten(const Weights& weights) const;
  [[nodiscard]] Weights unflatten(std::span<const float> values) const;

 private:
  void add(WeightKey key, Sides shape, int node);

  std::vector<Slot> slots_;
  std::map<WeightKind, std::vector<std::pair<Id, std::size_t>>> index_;  ///< each list sorted
  std::int64_t size_ = 0;
};

/// Weights for the graph: those of `inherited` that have the right key and shape, and new ones for the rest. New
/// filters are drawn with variance 2/n, where n counts the weights into one neuron of the node (He et al.).
Weights initialise(const Graph& graph, Random& random, const Weights& inherited = {});

}  // namespace evoconv
