#pragma once

#include <vector>

#include "engine/cpu/kernel.h"

namespace evoconv::cpu {

using KernelFactory = KernelPtr (*)(const KernelSpec&);

/// A kernel before it has memory. It reads node `from` and writes node `to`.
struct Step {
  KernelFactory factory;
  int from;
  int to;
  const Edge* edge = nullptr;
  bool pools = false;  ///< this and the next are as in KernelSpec
  int shrink = 1;
  bool is_sibling = false;  ///< run by the kernel of the step before
};

/// Picks a kernel for each edge and node, fuses poolings into those before them, and orders all for the forward pass.
std::vector<Step> order_steps(const Graph& graph, const ExecutorOptions& options);

}  // namespace evoconv::cpu
