#pragma once

#include <nlohmann/json_fwd.hpp>

#include "network/graph.h"

namespace evoconv {

/// Whether the graph is one of EXACT's: single maps joined by bridging convolutions and fractional poolings.
bool is_single_map_graph(const Graph& graph);

/// A network without weights, for benchmarks. One of EXACT's is written as its map sizes and edges, which other
/// programs read too, and any other as {"graph": ...}.
nlohmann::json shape_json(const Graph& graph);

/// Reads both forms. Throws InputError.
Graph parse_shape(std::string_view text);

}  // namespace evoconv
