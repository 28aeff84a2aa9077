// Networks of single maps and dense layers, as EXACT and ConvNEAT make them, on the many-network kernel.
#pragma once

#include "engine/cuda/dispatcher.h"
#include "engine/cuda/program.h"

namespace evoconv::cuda {

/// Whether the many-network kernel can run the graph.
bool is_map_graph(const Graph& graph);

/// Each order gets a team of so many blocks. The dispatcher must outlive what is compiled.
Compiler map_compiler(Dispatcher& dispatcher, int blocks);

}  // namespace evoconv::cuda
