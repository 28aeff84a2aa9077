#pragma once

#include "network/network.h"

namespace evoconv {

/// Puts each layer's channels in the order of their effect on the next, without changing what the network computes. A
/// narrower child keeps the first channels, and so loses the least. Layers are left as they are where grouped filters,
/// or shortcuts between unequal widths, tie channels to their places.
void sort_channels(const Graph& graph, Weights& weights);

}  // namespace evoconv
