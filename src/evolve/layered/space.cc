#include "evolve/layered/space.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "evolve/inheritance.h"
#include "evolve/layered/effort.h"
#include "evolve/layered/lowering.h"

namespace evoconv {
namespace {

int step_at(double channels) { return channels < 8 ? 1 : channels < 24 ? 2 : 4; }

bool is_layer(const NodeGene& node) { return node.role == Role::hidden && node.enabled; }

Genome scaled(Genome genome, double factor) {
  for (NodeGene& node : genome.nodes) {
    if (is_layer(node)) node.shape.channels = round_channels(node.shape.channels * factor);
  }
  return genome;
}

}  // namespace

int round_channels(double channels) {
  const int step = step_at(channels);
  return std::clamp(static_cast<int>(std::lround(channels / step)) * step, 1, 2048);
}

double Envelope::fullness(const Graph& graph) const {
  return std::max(limits.fullness(graph), effort > 0 ? effort_of(graph) / effort : 0);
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
  // Layers of one width all take their next step at once, which can leave a tenth of the room unused.
  const Genome wider = scaled(genome, too_large);
  genome = scaled(genome, fits);
  for (std::size_t i = 0; i < genome.nodes.size(); ++i) {
    const Shape narrow = std::exchange(genome.nodes[i].shape, wider.nodes[i].shape);
    if (narrow != wider.nodes[i].shape && fullness(genome, bounds) > 1) genome.nodes[i].shape = narrow;
  }
}

void LayeredSpace::prune_to_fit(Genome& genome, Random& random) const {
  while (fullness(genome, envelope) > 1) {
    std::vector<int*> widths;
    for (NodeGene& node : genome.nodes) {
      if (is_layer(node) && node.shape.channels > 1) widths.push_back(&node.shape.channels);
    }
    if (widths.empty()) return;
    int& channels = *random.pick(widths);
    channels -= step_at(channels - 1);
  }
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
  Weights weights = initialise(graph, random);
  for (const Edge& edge : graph.edges) {
    if (edge.convolution() == nullptr || graph.nodes[edge.from].role == Role::input) continue;
    const MutableTensor filter = weights.at({WeightKind::filter, edge.weights});
    if (graph.nodes[edge.to].role == Role::output) {
      quieten(filter);
    } else if (!parents.contains({WeightKind::filter, edge.weights})) {
      lean_to_identity(filter, edge.convolution()->groups);
    }
  }
  for (const Weights::Entry& entry : weights.entries()) {
    if (const auto old = parents.find(entry.key)) copy_overlap(*old, weights[entry]);
  }
  return weights;
}

void LayeredSpace::bequeath(Weights& weights, Id ancestor, Id heir) const {
  for (const Id part : {0, 1}) {
    const auto old = weights.find({WeightKind::filter, ancestor * kIdsInGene + part});
    if (old) weights.set({WeightKind::filter, heir * kIdsInGene + part}, *old);
  }
}

Id LayeredSpace::gene_of(Id weights) const { return weights / kIdsInGene; }

void LayeredSpace::add_classes(Genome& genome, Innovations& /*innovations*/, int classes) const {
  for (NodeGene& node : genome.nodes) {
    if (node.role == Role::output) node.shape.channels = classes;
  }
}

}  // namespace evoconv
