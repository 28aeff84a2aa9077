#pragma once

#include <optional>

#include "evolve/genome.h"

namespace evoconv {

/// A gene lowers to several nodes and edges, whose ids are its innovation number times this, plus a little.
inline constexpr Id kIdsInGene = 32;

/// One level of resolution down. A side of one stays.
Shape halved(const Shape& shape);

/// How many halvings lead from one resolution to the other, if any do.
std::optional<int> halvings(Shape from, const Shape& to);

/// A hidden node is batch norm and the activation. An edge halves the resolution as often as it must, and an edge to
/// the output is a global average and a dense layer. Returns nothing if an edge would have to enlarge its maps.
std::optional<Graph> lower_layers(const Genome& genome, const Input& input, const Activation& activation);

}  // namespace evoconv
