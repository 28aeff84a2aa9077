#include "evolve/layered/space.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "evolve/layered/effort.h"
#include "evolve/layered/lowering.h"

namespace evoconv {
namespace {

Genome scaled(Genome genome, double factor) {
  for (NodeGene& node : genome.nodes) {
    if (node.role == Role::hidden && node.enabled) node.shape.channels = round_channels(node.shape.channels * factor);
  }
  return genome;
}

/// Any tensor seen as [rows][columns][height][width].
struct Grid {
  explicit Grid(std::vector<int> shape) {
    shape.resize(sides.size(), 1);
    std::ranges::copy(shape, sides.begin());
  }

  /// Taps count from the middle of the filter.
  [[nodiscard]] std::size_t at(int row, int column, int y, int x) const {
    return ((static_cast<std::size_t>(row) * sides[1] + column) * sides[2] + y + sides[2] / 2) * sides[3] + x +
           sides[3] / 2;
  }

  std::array<int, 4> sides{};
};

/// Old channels keep what they computed: they get their old taps, and zeros for new inputs and new taps.
void copy_overlap(const Tensor& from, Tensor& to) {
  const Grid old(from.shape);
  const Grid now(to.shape);
  const auto shared = [&](int axis) { return std::min(old.sides[axis], now.sides[axis]); };
  std::fill_n(to.values.begin(), to.values.size() / now.sides[0] * shared(0), 0.0F);
  for (int row = 0; row < shared(0); ++row) {
    for (int column = 0; column < shared(1); ++column) {
      for (int tap = 0; tap < shared(2) * shared(3); ++tap) {
        const int y = tap / shared(3) - shared(2) / 2;
        const int x = tap % shared(3) - shared(3) / 2;
        to.values[now.at(row, column, y, x)] = from.values[old.at(row, column, y, x)];
      }
    }
  }
}

/// Makes a new filter nearly pass its input on, so that a deeper network starts out as good as a shallow one.
void lean_to_identity(Tensor& filter, int groups) {
  constexpr float kNoise = 0.3F;
  const Grid grid(filter.shape);
  const int rows_in_group = grid.sides[0] / groups;
  const std::size_t row_size = filter.values.size() / grid.sides[0];
  for (int row = 0; row < grid.sides[0]; ++row) {
    if (row % rows_in_group >= grid.sides[1]) continue;
    for (float& value : std::span(filter.values).subspan(row * row_size, row_size)) value *= kNoise;
    filter.values[grid.at(row, row % rows_in_group, 0, 0)] += 1;
  }
}

}  // namespace

int round_channels(double channels) {
  const int step = channels < 8 ? 1 : channels < 24 ? 2 : 4;
  return std::clamp(static_cast<int>(std::lround(channels / step)) * step, 1, 2048);
}

double Envelope::fullness(const Graph& graph) const {
  const auto share = [](auto used, auto bound) {
    return bound > 0 ? static_cast<double>(used) / static_cast<double>(bound) : 0;
  };
  const Cost cost = cost_of(graph);
  return std::max(
      {share(cost.weights, limits.weights), share(cost.macs, limits.macs), share(effort_of(graph), effort)});
}

double LayeredSpace::fullness(const Genome& genome, const Envelope& bounds) const {
  const std::optional<Genome> active = expressed(genome);
  const std::optional<Graph> graph = active ? lower(*active) : std::nullopt;
  return graph ? bounds.fullness(*graph) : std::numeric_limits<double>::infinity();
}

void LayeredSpace::scale_to_fit(Genome& genome, const Envelope& bounds) const {
  double fits = 1e-4;
  double too_large = 256;
  while (too_large > 1.002 * fits) {
    const double factor = std::sqrt(fits * too_large);
    (fullness(scaled(genome, factor), bounds) <= 1 ? fits : too_large) = factor;
  }
  genome = scaled(genome, fits);
}

void LayeredSpace::adjust(Genome& genome) const {
  // Rescaling disturbs every layer, so a little spare room is left alone.
  constexpr double kFullEnough = 0.96;
  const double used = fullness(genome, envelope);
  if (std::isfinite(used) && (used > 1 || (used < kFullEnough && envelope.effort > 0))) scale_to_fit(genome, envelope);
}

Shape LayeredSpace::shape_between(const Shape& first, const Shape& second) const {
  return {first == input_.image ? second.channels : first.channels, first.height, first.width};
}

Link LayeredSpace::draw_link(Random& random) const {
  // Mostly shortcuts, which cost no weights.
  return {random.chance(0.6) ? LinkType::pooling : LinkType::separable, 3, 1, Shrink::pool_before};
}

std::array<Link, 2> LayeredSpace::split_link(const Link& link, Random& random) const {
  const bool is_full = link.type == LinkType::convolution && random.chance(0.5);
  return {Link{is_full ? LinkType::convolution : LinkType::separable}, link};
}

std::optional<Graph> LayeredSpace::lower(const Genome& genome) const {
  return lower_layers(genome, input_, activation_);
}

Weights LayeredSpace::inherit(const Graph& graph, const Weights& parents, Random& random) const {
  constexpr float kQuietLogits = 0.1F;
  Weights weights = initialise(graph, random);
  for (const Edge& edge : graph.edges) {
    if (edge.convolution() == nullptr || graph.nodes[edge.from].role == Role::input) continue;
    Tensor& filter = weights.at({WeightKind::filter, edge.weights});
    if (graph.nodes[edge.to].role == Role::output) {
      for (float& value : filter.values) value *= kQuietLogits;
    } else if (!parents.contains({WeightKind::filter, edge.weights})) {
      lean_to_identity(filter, edge.convolution()->groups);
    }
  }
  for (auto& [key, tensor] : weights) {
    if (const auto old = parents.find(key); old != parents.end()) copy_overlap(old->second, tensor);
  }
  return weights;
}

void LayeredSpace::bequeath(Weights& weights, Id ancestor, Id heir) const {
  for (const Id part : {0, 1}) {
    const auto old = weights.find({WeightKind::filter, ancestor * kIdsInGene + part});
    if (old != weights.end()) weights[{WeightKind::filter, heir * kIdsInGene + part}] = old->second;
  }
}

void LayeredSpace::add_classes(Genome& genome, Innovations& /*innovations*/, int classes) const {
  for (NodeGene& node : genome.nodes) {
    if (node.role == Role::output) node.shape.channels = classes;
  }
}

}  // namespace evoconv
