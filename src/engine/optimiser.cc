#include "engine/optimiser.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

namespace evoconv {
namespace {

using Floats = std::span<float>;

void nesterov(Floats weights, Floats gradient, Floats velocity, Rates rates) {
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const float slope = gradient[i] + rates.decay * weights[i];
    velocity[i] = rates.momentum * velocity[i] + slope;
    weights[i] -= rates.rate * (slope + rates.momentum * velocity[i]);
  }
}

void adamw(Floats weights, Floats gradient, Floats means, Floats squares, Rates rates, std::int64_t steps) {
  constexpr float kMeanMemory = 0.9F;
  constexpr float kSquareMemory = 0.999F;
  constexpr float kEpsilon = 1e-8F;
  const float mean_scale = 1 / (1 - std::pow(kMeanMemory, static_cast<float>(steps)));
  const float square_scale = 1 / (1 - std::pow(kSquareMemory, static_cast<float>(steps)));
  for (std::size_t i = 0; i < weights.size(); ++i) {
    means[i] += (1 - kMeanMemory) * (gradient[i] - means[i]);
    squares[i] += (1 - kSquareMemory) * (gradient[i] * gradient[i] - squares[i]);
    const float direction = mean_scale * means[i] / (std::sqrt(square_scale * squares[i]) + kEpsilon);
    weights[i] -= rates.rate * (direction + rates.decay * weights[i]);
  }
}

/// Separate sums let the compiler use vectors.
float norm_of(Floats values) {
  std::array<float, 16> sums{};
  for (; values.size() >= sums.size(); values = values.subspan(sums.size())) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += values[i] * values[i];
  }
  float total = 1e-20F;
  for (const float value : values) total += value * value;
  for (const float sum : sums) total += sum;
  return std::sqrt(total);
}

/// Batch norm cancels a filter's scale. So the filter is held at a fixed norm, where the rate is the relative change.
void muon(Floats weights, Floats gradient, Floats velocity, Rates rates, int rows, Orthogonaliser& orthogonaliser) {
  for (std::size_t i = 0; i < weights.size(); ++i) {
    velocity[i] = rates.momentum * velocity[i] + gradient[i];
    gradient[i] += rates.momentum * velocity[i];
  }
  orthogonaliser.apply(gradient);
  const auto height = static_cast<float>(rows);
  const float width = static_cast<float>(weights.size()) / height;
  const float rescale = std::sqrt(height) / norm_of(weights);
  const float rate = rates.muon_rate * std::sqrt(std::max(1.0F, height / width));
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

Optimiser::Optimiser(const Graph& graph, const WeightLayout& layout, const Recipe& recipe, OptimiserState state)
    : recipe_(recipe), state_(std::move(state)) {
  state_.velocity.resize(layout.size());
  if (recipe.optimiser != Method::nesterov) state_.squares.resize(layout.size());
  const std::vector<bool> normalised = normalised_nodes(graph);
  for (const Slot& slot : layout.slots()) {
    Part part{slot.offset, slot.size, is_statistic(slot.key.kind), slot.key.kind == WeightKind::filter, slot.shape[0]};
    if (recipe.optimiser == Method::muon && part.decays && normalised[slot.node]) {
      part.muon.emplace(part.rows, static_cast<int>(part.size / part.rows));
    }
    const bool continues = !parts_.empty() && !part.muon && !parts_.back().muon &&
                           parts_.back().is_statistic == part.is_statistic && parts_.back().decays == part.decays;
    if (continues) {
      parts_.back().size += part.size;
    } else {
      parts_.push_back(std::move(part));
    }
  }
  std::ranges::stable_sort(parts_, std::greater(), &Part::size);
}

void Optimiser::step(Floats weights, std::span<const Floats> gradients, std::span<const float> shares,
                     const Rates& rates, ThreadPool& pool) {
  ++state_.steps;
  const auto step_part = [&](int index) {
    Part& part = parts_[index];
    const Floats sum = gradients[0].subspan(part.offset, part.size);
    for (std::size_t shard = 1; shard < gradients.size(); ++shard) {
      const Floats term = gradients[shard].subspan(part.offset, part.size);
      const float keep = shard == 1 ? shares[0] : 1;
      const float share = shares[shard];
      for (std::size_t i = 0; i < sum.size(); ++i) sum[i] = keep * sum[i] + share * term[i];
    }
    update(part, weights.subspan(part.offset, part.size), sum, rates);
  };
  pool.balance(static_cast<int>(parts_.size()), std::cref(step_part));
}

void Optimiser::update(Part& part, Floats weights, Floats gradient, const Rates& rates) {
  if (part.is_statistic) {
    // A plain mean at first, so that a short job leaves no trace of the statistics that it started from.
    const auto weight = static_cast<float>(std::max(recipe_.norm_momentum, 1 / static_cast<double>(state_.steps)));
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] += weight * (gradient[i] - weights[i]);
    return;
  }
  Rates own = rates;
  if (!part.decays || recipe_.decay_kind == Decay::multiply) own.decay = 0;
  const Floats velocity = Floats(state_.velocity).subspan(part.offset, part.size);
  if (part.muon) {
    muon(weights, gradient, velocity, own, part.rows, *part.muon);
  } else if (recipe_.optimiser == Method::nesterov) {
    nesterov(weights, gradient, velocity, own);
  } else {
    adamw(weights, gradient, velocity, Floats(state_.squares).subspan(part.offset, part.size), own, state_.steps);
  }
  if (part.decays && recipe_.decay_kind == Decay::multiply) {
    for (float& weight : weights) weight *= 1 - rates.decay;
  }
}

}  // namespace evoconv
