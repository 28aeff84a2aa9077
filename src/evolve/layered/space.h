#pragma once

#include "evolve/space.h"
#include "network/cost.h"

namespace evoconv {

/// How large networks are made.
struct Envelope {
  SizeLimits limits{};
  double effort = 0;  ///< 0 leaves a network that is within the limits at its size

  /// The largest share of any bound that the graph uses.
  [[nodiscard]] double fullness(const Graph& graph) const;
};

/// Nodes are layers of many channels. Every child is scaled to fill one envelope, so that shapes compete at equal
/// cost, and widening one layer narrows the others.
class LayeredSpace final : public Space {
 public:
  LayeredSpace(Input input, const Activation& activation) : input_(std::move(input)), activation_(activation) {}

  /// Scales all hidden layers about alike, as far as `bounds` allow. If nothing fits, each gets one channel.
  void scale_to_fit(Genome& genome, const Envelope& bounds) const;

  /// Narrows random layers, a step at a time, until the genome is within the envelope.
  void prune_to_fit(Genome& genome, Random& random) const;
  /// Infinite for a genome that does not lower.
  [[nodiscard]] double fullness(const Genome& genome, const Envelope& bounds) const;

  [[nodiscard]] Shape shape_between(const Shape& first, const Shape& second) const override;
  [[nodiscard]] Link draw_link(Random& random) const override;
  [[nodiscard]] std::array<Link, 2> split_link(const Link& link, Random& random) const override;
  [[nodiscard]] std::optional<Graph> lower(const Genome& genome) const override;
  [[nodiscard]] Weights inherit(const Graph& graph, const Weights& parents, Random& random) const override;
  void bequeath(Weights& weights, Id ancestor, Id heir) const override;
  [[nodiscard]] Id gene_of(Id weights) const override;
  void add_classes(Genome& genome, Innovations& innovations, int classes) const override;
  void adjust(Genome& genome) const override;

  [[nodiscard]] const Input& input() const { return input_; }

  Envelope envelope;

 private:
  Input input_;
  Activation activation_;
};

/// A nearby number of channels that the kernels' tiles divide well.
int round_channels(double channels);

}  // namespace evoconv
