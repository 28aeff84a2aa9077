#include "evolve/exact/space.h"

#include <algorithm>
#include <set>

#include "base/arithmetic.h"
#include "evolve/inheritance.h"

namespace evoconv {

ExactSpace::ExactSpace(const ExactSettings& settings, const Task& task)
    : input_(task.input),
      hidden_{.norm = settings.norm,
              .activation = {static_cast<float>(settings.leak), static_cast<float>(settings.cap)}},
      pooling_(settings.pooling),
      pool_overlap_(settings.pool_overlap),
      is_gentle_(settings.gentle_inheritance) {
  if (task.start) {
    const std::vector<Node>& nodes = task.start->network.graph.nodes;
    const auto hidden = std::ranges::find(nodes, Role::hidden, &Node::role);
    if (hidden != nodes.end()) hidden_ = *hidden;
  } else {
    input_.padding = settings.padding;
  }
}

Genome ExactSpace::minimal_genome(Innovations& innovations, int classes) const {
  Genome genome;
  for (int i = 0; i < input_.image.channels; ++i) genome.add_node(innovations, Role::input, 0, input_.padded(1));
  add_classes(genome, innovations, classes);
  return genome;
}

Shape ExactSpace::shape_between(const Shape& first, const Shape& second) const {
  return {1, divide_up(first.height + second.height, 2), divide_up(first.width + second.width, 2)};
}

Link ExactSpace::draw_link(Random& random) const {
  return {.type = pooling_ && random.chance(0.5) ? LinkType::pooling : LinkType::convolution,
          .overlap = pool_overlap_ > 0 ? random.between(0, pool_overlap_) : 0};
}

std::optional<Graph> ExactSpace::lower(const Genome& genome) const {
  Graph graph{input_, {}, {}};
  std::vector<int> index(genome.nodes.size());
  graph.nodes.reserve(genome.nodes.size());
  graph.edges.reserve(genome.edges.size());
  int channel = 0;
  for (const NodeGene& gene : nodes_by_depth(genome)) {
    Node node = gene.role == Role::hidden ? hidden_ : Node{.role = gene.role};
    node.id = gene.innovation;
    node.shape = gene.shape;
    if (gene.role == Role::input) node.first_channel = channel++;
    index[genome.place_of(gene.innovation)] = graph.add(node);
  }
  for (const EdgeGene& gene : genome.edges) {
    Edge edge{index[genome.place_of(gene.from)], index[genome.place_of(gene.to)],
              Pooling{.kind = PoolKind::fractional_max, .scaled = true, .overlap = gene.link.overlap}, gene.innovation};
    if (gene.link.type != LinkType::pooling) edge.operation = bridge(graph.source(edge), graph.target(edge));
    graph.edges.push_back(edge);
  }
  return graph;
}

Weights ExactSpace::inherit(const Graph& graph, const Weights& parents, Random& random) const {
  Weights weights = initialise(graph, random, parents);
  if (!is_gentle_ || parents.empty()) return weights;
  for (const Edge& edge : graph.edges) {
    const WeightKey key{edge.pooling() != nullptr ? WeightKind::pool_scale : WeightKind::filter, edge.weights};
    const Node& target = graph.nodes[edge.to];
    if (const auto old = parents.find(key)) {
      copy_overlap(*old, weights.at(key));
    } else if (target.role == Role::output || parents.contains({WeightKind::norm_scale, target.id})) {
      quieten(weights.at(key));  // a new node has nothing to disturb
    }
  }
  return weights;
}

void ExactSpace::bequeath(Weights& weights, Id ancestor, Id heir) const {
  const auto old = weights.find({WeightKind::filter, ancestor});
  if (is_gentle_ && old) weights.set({WeightKind::filter, heir}, *old);
}

// A new class reads the nodes that the old ones do; at the start, those are the inputs.
void ExactSpace::add_classes(Genome& genome, Innovations& innovations, int classes) const {
  std::set<Id> sources;
  for (const EdgeGene& edge : genome.edges) {
    if (genome.node(edge.to).role == Role::output) sources.insert(edge.from);
  }
  if (sources.empty()) {
    for (const NodeGene& node : genome.nodes) sources.insert(node.innovation);
  }
  for (auto known = std::ranges::count(genome.nodes, Role::output, &NodeGene::role); known < classes; ++known) {
    const Id output = genome.add_node(innovations, Role::output, 1, {});
    for (const Id source : sources) genome.add_edge(innovations, source, output, {});
  }
}

}  // namespace evoconv
