#pragma once

#include <vector>

#include "engine/cpu/aligned_floats.h"
#include "engine/cpu/kernel.h"

namespace evoconv::cpu {

/// A graph compiled to a flat list of kernels over one arena. Gradients come from running it backwards.
struct Plan {
  struct Output {
    Maps value;
    Maps gradient;
  };

  std::vector<KernelPtr> kernels;
  std::vector<Output> outputs;
  AlignedFloats arena;
  AlignedFloats scratch;
};

Plan compile_plan(const Graph& graph, const ExecutorOptions& options);

}  // namespace evoconv::cpu
