#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/parallel.h"
#include "engine/job.h"
#include "engine/muon.h"
#include "engine/update_rules.h"

namespace evoconv {

/// A run of weights that follow one rule. Each of Muon's is one filter.
struct WeightRun {
  std::int64_t offset = 0;
  std::int64_t size = 0;
  UpdateRule rule = UpdateRule::statistic;
  bool decays = false;
  int rows = 0;

  /// Multiplies Muon's rate.
  [[nodiscard]] float muon_gain() const;
};

std::vector<WeightRun> weight_runs(const Graph& graph, const WeightLayout& layout, const Recipe& recipe);

/// `steps` counts this one.
StepTerms step_terms(const Recipe& recipe, const Rates& rates, std::int64_t steps);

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
  struct Part : WeightRun {
    std::optional<Orthogonaliser> muon{};
  };

  void update(Part& part, std::span<float> weights, std::span<float> gradient, StepTerms terms);

  Recipe recipe_;
  OptimiserState state_;
  std::vector<Part> parts_;
};

}  // namespace evoconv
