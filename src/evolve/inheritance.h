#pragma once

#include "network/network.h"

namespace evoconv {

/// Old channels keep what they computed: they get their old taps, counted from the middle, and zeros for new inputs and
/// new taps.
void copy_overlap(const Tensor& from, const MutableTensor& to);

/// Makes a new filter nearly pass its input on, so that a deeper network starts out as good as a shallow one.
void lean_to_identity(const MutableTensor& filter, int groups);

/// Makes a new filter too weak to disturb what its node has learnt.
void quieten(const MutableTensor& filter);

}  // namespace evoconv
