#pragma once

#include <span>
#include <vector>

#include "engine/executor.h"
#include "network/network.h"

namespace evoconv::reference {

/// What a graph means, as plain loops in double precision. The other backends are tested against it.
class Evaluator {
 public:
  Evaluator(Graph graph, bool training);

  /// Returns a row of logits for each image.
  std::vector<double> forward(std::span<const double> weights, const Batch& batch);
  /// As Executor::backward.
  std::vector<double> backward(std::span<const double> logit_gradient);

 private:
  /// All are [image][channel][row][column].
  struct NodeValues {
    std::vector<double> sum;         ///< of the edges and the bias
    std::vector<double> normalised;  ///< before batch norm's scale and shift
    std::vector<double> value;
    std::vector<double> gradient;  ///< of `value`, and later of `sum`
    std::vector<double> mean;      ///< by channel
    std::vector<double> variance;
  };

  void load_input(int index, const Batch& batch);
  void finish_node(int index);
  void differentiate_node(int index, std::span<double> gradient);
  /// Calls `visit(target place, source place, factor, weight place or -1)` for each term that the edge adds up.
  template <class Visit>
  void for_each_term(const Edge& edge, Visit visit) const;
  /// Calls `visit(node, place, logit place)`.
  template <class Visit>
  void for_each_logit(Visit visit);

  Graph graph_;
  WeightLayout layout_;
  bool training_;
  std::int64_t images_ = 0;
  std::optional<std::uint64_t> pooling_seed_;
  std::vector<double> weights_;
  std::vector<NodeValues> nodes_;
};

Backend backend();

}  // namespace evoconv::reference
