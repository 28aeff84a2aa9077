#pragma once

#include "evolve/exact/exact.h"
#include "evolve/space.h"

namespace evoconv {

/// A node is one feature map, and an edge's filter is as large as it takes to turn one size into the other.
class ExactSpace final : public Space {
 public:
  /// A starting model keeps its own padding, norm and activation, since its weights depend on them.
  ExactSpace(const ExactSettings& settings, const Task& task);

  /// Each colour channel connected to each class.
  [[nodiscard]] Genome minimal_genome(Innovations& innovations, int classes) const;

  [[nodiscard]] Shape shape_between(const Shape& first, const Shape& second) const override;
  [[nodiscard]] Link draw_link(Random& random) const override;
  [[nodiscard]] std::optional<Graph> lower(const Genome& genome) const override;
  [[nodiscard]] Weights inherit(const Graph& graph, const Weights& parents, Random& random) const override;
  void bequeath(Weights& weights, Id ancestor, Id heir) const override;
  void add_classes(Genome& genome, Innovations& innovations, int classes) const override;

 private:
  Input input_;
  Node hidden_;
  bool pooling_;
  int pool_overlap_;
  bool is_gentle_;
};

}  // namespace evoconv
