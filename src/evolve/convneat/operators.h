#pragma once

#include "base/random.h"
#include "evolve/convneat/genome.h"

namespace evoconv::convneat {

/// What an operator works on.
struct Mutation {
  Genome& genome;
  Id& next_id;
  const Shape& image;
  Random& random;
};

struct Operator {
  std::string name;
  std::string help;
  double rate = 0;
  /// Returns false, with the genome as it was, if there is nothing valid to do.
  bool (*apply)(Mutation&) = nullptr;
};

/// The paper's five, then deleting a path.
std::vector<Operator> operators();

/// Adds each path that only `other` has, with even odds.
bool cross_paths(Mutation& mutation, const Genome& other);

/// Adds a path that follows one of the genome's up to a node that `other` has too, and one of other's from there.
bool splice_paths(Mutation& mutation, const Genome& other);

/// Keeps the oldest of paths with the same nodes. It takes over the others' output weights if it has no dense node,
/// which leaves the logits as they were.
void merge_duplicates(Genome& genome, Weights& weights);

}  // namespace evoconv::convneat
