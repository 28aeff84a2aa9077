#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/parallel.h"
#include "engine/job.h"
#include "engine/muon.h"

namespace evoconv {

/// Updates a flat weight vector, running statistics included.
class Optimiser {
 public:
  Optimiser(const Graph& graph, const WeightLayout& layout, const Recipe& recipe, OptimiserState state);

  /// `gradients` has one vector for each shard, and `shares` each shard's share of the batch. They are summed in order,
  /// so the result does not depend on the threads. The first vector is overwritten.
  void step(std::span<float> weights, std::span<const std::span<float>> gradients, std::span<const float> shares,
            const Rates& rates, ThreadPool& pool);

  [[nodiscard]] const OptimiserState& state() const { return state_; }

 private:
  /// A run of weights that follow one rule.
  struct Part {
    std::int64_t offset = 0;
    std::int64_t size = 0;
    bool is_statistic = false;
    bool decays = false;
    int rows = 0;
    std::optional<Orthogonaliser> muon{};
  };

  void update(Part& part, std::span<float> weights, std::span<float> gradient, const Rates& rates);

  Recipe recipe_;
  OptimiserState state_;
  std::vector<Part> parts_;
};

}  // namespace evoconv
