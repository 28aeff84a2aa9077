#pragma once

#include <array>
#include <optional>

#include "base/random.h"
#include "evolve/genome.h"
#include "network/network.h"

namespace evoconv {

/// What genes mean to one strategy. With it, the graph operators and the breeder serve single maps and layers alike.
class Space {
 public:
  virtual ~Space() = default;

  /// For a new node between two others, or one that replaces both.
  [[nodiscard]] virtual Shape shape_between(const Shape& first, const Shape& second) const = 0;
  [[nodiscard]] virtual Link draw_link(Random& random) const = 0;
  /// For the two halves of a split edge.
  [[nodiscard]] virtual std::array<Link, 2> split_link(const Link& /*link*/, Random& random) const {
    return {draw_link(random), draw_link(random)};
  }
  /// Takes an expressed genome. Returns nothing if its genes do not fit together.
  [[nodiscard]] virtual std::optional<Graph> lower(const Genome& genome) const = 0;
  /// Weights for a child's graph, from those of its parents.
  [[nodiscard]] virtual Weights inherit(const Graph& graph, const Weights& parents, Random& random) const = 0;
  /// Lets a new edge start from the weights of the one whose place it takes. In the paper, it starts anew.
  virtual void bequeath(Weights& /*weights*/, Id /*ancestor*/, Id /*heir*/) const {}
  /// The innovation number of the gene that weights with this id belong to.
  [[nodiscard]] virtual Id gene_of(Id weights) const { return weights; }

  /// Extends the outputs to `classes`.
  virtual void add_classes(Genome& genome, Innovations& innovations, int classes) const = 0;
  /// A last change to each child before it is lowered.
  virtual void adjust(Genome& /*genome*/) const {}
};

}  // namespace evoconv
