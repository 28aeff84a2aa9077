// Any network as cuDNN's convolutions and the kernels of operations.h, with each step one CUDA graph.
#pragma once

#include "engine/cuda/program.h"

namespace evoconv::cuda {

/// A Compiler. It launches on the memory's queue, which no other thread may use.
Runner compile_layers(const Site& site, Memory& memory);

/// What follows an Update if any weights are Muon's. Each launch serves all filters.
std::vector<Operation> plan_muon(const Site& site, const Cursor& cursor, Memory& memory);

}  // namespace evoconv::cuda
