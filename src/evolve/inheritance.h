#pragma once

#include "network/weights.h"

namespace evoconv {

/// Old channels keep what they computed: they get their old taps, counted from the middle, and zeros for new inputs and
/// new taps.
void copy_overlap(const Tensor& from, Tensor& to);

/// Makes a new filter nearly pass its input on, so that a deeper network starts out as good as a shallow one.
void lean_to_identity(Tensor& filter, int groups);

/// Makes a new filter too weak to disturb what its node has learnt.
void quieten(Tensor& filter);

}  // namespace evoconv
