#pragma once

#include <cstdint>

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

/// Zero means no limit.
struct SizeLimits {
  std::int64_t weights = 0;
  std::int64_t macs = 0;

  [[nodiscard]] bool any() const { return weights > 0 || macs > 0; }
  [[nodiscard]] bool allow(const Cost& cost) const {
    return (weights == 0 || cost.weights <= weights) && (macs == 0 || cost.macs <= macs);
  }
};

}  // namespace evoconv
