#pragma once

#include "evolve/layered/layered.h"
#include "evolve/layered/space.h"

namespace evoconv {

/// A well-shaped chain of layers that fills the envelope. It starts at the finest resolution that the envelope affords.
Genome seed_genome(SeedShape shape, const LayeredSpace& space, const Envelope& envelope, int classes,
                   Innovations& innovations);

}  // namespace evoconv
