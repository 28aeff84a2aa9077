#pragma once

#include "network/graph.h"

namespace evoconv {

/// Roughly the processor cycles that training on one image takes. Multiply-adds alone mislead: full 3x3 convolutions
/// get theirs cheaply, and thin layers spend their time moving maps. Only ratios of efforts matter.
double effort_of(const Graph& graph);

/// The part of it that goes to reading the image, whatever the network.
double input_effort(const Shape& image);

}  // namespace evoconv
