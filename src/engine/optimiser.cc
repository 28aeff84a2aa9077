#include "engine/optimiser.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

namespace evoconv {
namespace {

using Floats = std::span<float>;

/// Separate sums let the compiler use vectors.
float norm_of(Floats values) {
  std::array<float, 16> sums{};
  for (; values.size() >= sums.size(); values = values.subspan(sums.size())) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += values[i] * values[i];
  }
  float total = kTinySquare;
  for (const float value : values) total += value * value;
  for (const float sum : sums) total += sum;
  return std::sqrt(total);
}

/// Batch norm cancels a filter's scale. So the filter is held at a fixed norm, where the rate is the relative change.
void muon(Floats weights, Floats gradient, Floats velocity, StepTerms terms, const WeightRun& run,
          Orthogonaliser& orthogonaliser) {
  for (std::size_t i = 0; i < weights.size(); ++i) gradient[i] = step_muon_velocity(gradient[i], velocity[i], terms);
  orthogonaliser.apply(gradient);
  const float rescale = std::sqrt(static_cast<float>(run.rows)) / norm_of(weights);
  const float rate = terms.muon_rate * run.muon_gain();
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = rescale * weights[i] - rate * gradient[i];
}

/// Whether each node reaches the logits only through a batch norm.
std::vector<bool> normalised_nodes(const Graph& graph) {
  std::vector<bool> normalised(graph.nodes.size(), true);
  const auto incoming = graph.incoming();
  for (auto i = std::ssize(graph.nodes) - 1; i >= 0; --i) {
    const Node& node = graph.nodes[i];
    normalised[i] = node.norm != Norm::none || (normalised[i] && node.role == Role::hidden && node.is_plain());
    if (normalised[i]) continue;
    for (const int edge : incoming[i]) normalised[graph.edges[edge].from] = false;
  }
  return normalised;
}

}  // namespace

float WeightRun::muon_gain() const {
  const auto height = static_cast<float>(rows);
  return std::sqrt(std::max(1.0F, height / (static_cast<float>(size) / height)));
}

std::vector<WeightRun> weight_runs(const Graph& graph, const WeightLayout& layout, const Recipe& recipe) {
  const std::vector<bool> normalised = normalised_nodes(graph);
  const UpdateRule usual = recipe.optimiser == Method::nesterov ? UpdateRule::nesterov : UpdateRule::adamw;
  std::vector<WeightRun> runs;
  for (const Slot& slot : layout.slots()) {
    WeightRun run{slot.offset, slot.size, is_statistic(slot.key.kind) ? UpdateRule::statistic : usual,
                  slot.key.kind == WeightKind::filter, slot.shape[0]};
    if (recipe.optimiser == Method::muon && run.decays && normalised[slot.node]) run.rule = UpdateRule::muon;
    if (!runs.empty() && run.rule != UpdateRule::muon && runs.back().rule == run.rule &&
        runs.back().decays == run.decays) {
      runs.back().size += run.size;
    } else {
      runs.push_back(run);
    }
  }
  return runs;
}

StepTerms step_terms(const Recipe& recipe, const Rates& rates, std::int64_t steps) {
  const bool multiplies = recipe.decay_kind == Decay::multiply;
  const auto unbias = [&](float memory) { return 1 / (1 - std::pow(memory, static_cast<float>(steps))); };
  // A plain mean at first, so that a short job leaves no trace of the statistics that it started from.
  const double statistic_weight = std::max(recipe.norm_momentum, 1 / static_cast<double>(steps));
  return {.rate = rates.rate,
          .muon_rate = rates.muon_rate,
          .momentum = rates.momentum,
          .decay = multiplies ? 0 : rates.decay,
          .keep = multiplies ? 1 - rates.decay : 1,
          .mean_scale = unbias(kAdamMeanMemory),
          .square_scale = unbias(kAdamSquareMemory),
          .statistic_weight = static_cast<float>(statistic_weight)};
}

Optimiser::Optimiser(const Graph& graph, const WeightLayout& layout, const Recipe& recipe, OptimiserState state)
    : recipe_(recipe), state_(std::move(state)) {
  state_.velocity.resize(layout.size());
  if (recipe.optimiser != Method::nesterov) state_.squares.resize(layout.size());
  for (const WeightRun& run : weight_runs(graph, layout, recipe)) {
    Part& part = parts_.emplace_back(Part{run});
    if (run.rule == UpdateRule::muon) part.muon.emplace(run.rows, static_cast<int>(run.size / run.rows));
  }
  std::ranges::stable_sort(parts_, std::greater(), &Part::size);
}

void Optimiser::step(Floats weights, std::span<const Floats> gradients, std::span<const float> shares,
                     const Rates& rates, ThreadPool& pool) {
  const StepTerms terms = step_terms(recipe_, rates, ++state_.steps);
  const auto step_part = [&](int index) {
    Part& part = parts_[index];
    const Floats sum = gradients[0].subspan(part.offset, part.size);
    for (std::size_t shard = 1; shard < gradients.size(); ++shard) {
      const Floats term = gradients[shard].subspan(part.offset, part.size);
      const float keep = shard == 1 ? shares[0] : 1;
      const float share = shares[shard];
      for (std::size_t i = 0; i < sum.size(); ++i) sum[i] = keep * sum[i] + share * term[i];
    }
    update(part, weights.subspan(part.offset, part.size), sum, part.decays ? terms : terms.without_decay());
  };
  pool.balance(static_cast<int>(parts_.size()), std::cref(step_part));
}

void Optimiser::update(Part& part, Floats weights, Floats gradient, StepTerms terms) {
  const Floats velocity = Floats(state_.velocity).subspan(part.offset, part.size);
  if (part.muon) {
    muon(weights, gradient, velocity, terms, part, *part.muon);
  } else if (part.rule == UpdateRule::statistic) {
    for (std::size_t i = 0; i < weights.size(); ++i) step_statistic(weights[i], gradient[i], terms);
  } else if (part.rule == UpdateRule::nesterov) {
    for (std::size_t i = 0; i < weights.size(); ++i) step_nesterov(weights[i], gradient[i], velocity[i], terms);
  } else {
    const Floats squares = Floats(state_.squares).subspan(part.offset, part.size);
    for (std::size_t i = 0; i < weights.size(); ++i)
      step_adamw(weights[i], gradient[i], velocity[i], squares[i], terms);
  }
  if (terms.keep != 1) {
    for (float& weight : weights) weight *= terms.keep;
  }
}

}  // namespace evoconv
