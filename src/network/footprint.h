// How a network runs on a small device, one image at a time, and what that takes.
#pragma once

#include "network/graph.h"

namespace evoconv {

/// One part of a node's sum.
struct DeviceTerm {
  const Edge* edge = nullptr;
  Extent pool{};  ///< of a max pooling that follows a convolution, whose own maps are then never stored
};

/// Computes one node, a value at a time, so that sums need no memory.
struct DeviceStep {
  int node = 0;
  std::vector<DeviceTerm> terms{};
  std::int64_t offset = 0;  ///< in the arena; an output's is its first class
};

/// It points into its graph.
struct DevicePlan {
  std::vector<DeviceStep> steps;
  std::int64_t arena = 0;  ///< in values
};

DevicePlan plan_device(const Graph& graph);

/// Upper bounds for the int8 C export on a Cortex-M4, built with -Os or -O2.
struct Footprint {
  std::int64_t ram_bytes = 0;    ///< the input, the scores, the arena and the stack
  std::int64_t flash_bytes = 0;  ///< weights, tables and code, with the compiler's helpers but without class names
};

Footprint footprint_of(const Graph& graph);

inline constexpr std::int64_t kDeviceStepBytes = 28;
inline constexpr std::int64_t kDeviceTermBytes = 44;

}  // namespace evoconv
