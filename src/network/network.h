#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/random.h"
#include "network/graph.h"
#include "network/weights.h"

namespace evoconv {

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

  /// For each slot, the values of the tensor that has its key and shape, or none.
  [[nodiscard]] std::vector<std::span<const float>> match(const Weights& weights) const;
  /// Whether `flatten` would take them.
  [[nodiscard]] bool fits(const Weights& weights) const;
  /// Throws InputError if a tensor is missing or has another shape. Extra tensors are ignored.
  [[nodiscard]] std::vector<float> flatten(const Weights& weights) const;
  [[nodiscard]] Weights unflatten(std::span<const float> values) const;

 private:
  void add(WeightKey key, Sides shape, int node);

  std::vector<Slot> slots_;
  /// For each kind, the ids in order and their slots.
  std::array<std::vector<std::pair<Id, std::size_t>>, names_of(WeightKind()).size()> index_;
  std::int64_t size_ = 0;
};

/// Weights for the graph: those of `inherited` that have the right key and shape, and new ones for the rest. New
/// filters are drawn with variance 2/n, where n counts the weights into one neuron of the node (He et al.).
Weights initialise(const Graph& graph, Random& random, const Weights& inherited = {});

}  // namespace evoconv
