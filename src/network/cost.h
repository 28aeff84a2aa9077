#pragma once

#include <cstdint>

#include <string>

#include "network/graph.h"

namespace evoconv {

struct Cost {
  std::int64_t weights = 0;         ///< every trained value; running statistics are not
  std::int64_t macs = 0;            ///< multiply-adds to classify one image
  std::int64_t training_flops = 0;  ///< for one image: 6 a multiply-add, and 4 on edges from the input
};

/// Multiply-adds of direct convolution. "Same" padding counts, as in other tools; the zeros of a full convolution,
/// which nobody multiplies, do not.
std::int64_t edge_macs(const Graph& graph, const Edge& edge);

Cost cost_of(const Graph& graph);

/// That one field of it, which is quicker to find.
std::int64_t training_flops(const Graph& graph);

/// Zero means no limit.
struct SizeLimits {
  std::int64_t weights = 0;
  std::int64_t macs = 0;
  std::int64_t ram = 0;  ///< this and the next in bytes, of the int8 C export
  std::int64_t flash = 0;

  [[nodiscard]] bool are_of_int8() const { return ram > 0 || flash > 0; }
  [[nodiscard]] bool any() const { return weights > 0 || macs > 0 || are_of_int8(); }
  [[nodiscard]] bool allow(const Graph& graph) const { return fullness(graph) <= 1; }

  /// Each limit by that factor, rounded down.
  [[nodiscard]] SizeLimits times(double factor) const;
  /// The largest share of any limit that the graph uses.
  [[nodiscard]] double fullness(const Graph& graph) const;

  /// The graph's size in the terms of these limits, as in "120 weights and 800 multiply-adds".
  [[nodiscard]] std::string describe(const Graph& graph) const;
};

}  // namespace evoconv
