#include "evolve/genome.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace evoconv {

Id Innovations::edge(Id from, Id to) {
  const auto [known, is_new] = edges.try_emplace({from, to}, next);
  if (is_new) ++next;
  return known->second;
}

// Breeding looks up thousands of nodes for a child, and with branches half the steps would be mispredicted.
std::size_t Genome::place_of(Id node) const {
  std::size_t place = 0;
  for (std::size_t left = nodes.size(); left > 1; left -= left / 2)
    place += nodes[place + left / 2].innovation <= node ? left / 2 : 0;
  if (nodes.empty() || nodes[place].innovation != node) refuse("the genome has no node {}", node);
  return place;
}

const NodeGene& Genome::node(Id innovation) const { return nodes[place_of(innovation)]; }
NodeGene& Genome::node(Id innovation) { return nodes[place_of(innovation)]; }

Id Genome::add_node(Innovations& innovations, Role role, double depth, const Shape& shape) {
  nodes.push_back({innovations.node(), role, depth, shape});
  return nodes.back().innovation;
}

void Genome::add_edge(Innovations& innovations, Id from, Id to, const Link& link) {
  const Id innovation = innovations.edge(from, to);
  edges.insert(std::ranges::lower_bound(edges, innovation, {}, &EdgeGene::innovation), {innovation, from, to, link});
}

void Genome::switch_node(Id innovation, bool enabled) {
  node(innovation).enabled = enabled;
  for (EdgeGene& edge : edges) {
    if (edge.from != innovation && edge.to != innovation) continue;
    edge.enabled = node(edge.from).enabled && node(edge.to).enabled;
  }
}

std::optional<Genome> expressed(const Genome& genome) {
  struct Arc {
    const EdgeGene* gene;
    std::size_t from;
    std::size_t to;
  };
  const std::vector<NodeGene>& nodes = genome.nodes;
  std::vector<Arc> arcs;
  arcs.reserve(genome.edges.size());
  for (const EdgeGene& edge : genome.edges) {
    if (!edge.enabled) continue;
    const Arc arc{&edge, genome.place_of(edge.from), genome.place_of(edge.to)};
    if (nodes[arc.from].enabled && nodes[arc.to].enabled) arcs.push_back(arc);
  }

  // The nodes that those of one role lead to, along the arcs or against them.
  const auto reached = [&](Role role, std::size_t Arc::* tail, std::size_t Arc::* head) {
    std::vector<char> marks(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) marks[i] = static_cast<char>(nodes[i].role == role);
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for (const Arc& arc : arcs) {
        if (marks[arc.*tail] <= marks[arc.*head]) continue;
        marks[arc.*head] = 1;
        has_grown = true;
      }
    }
    return marks;
  };
  const std::vector<char> fed = reached(Role::input, &Arc::from, &Arc::to);
  const std::vector<char> heard = reached(Role::output, &Arc::to, &Arc::from);

  Genome active;
  active.nodes.reserve(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].role == Role::output && fed[i] == 0) return std::nullopt;
    if (nodes[i].role == Role::input || (fed[i] != 0 && heard[i] != 0)) active.nodes.push_back(nodes[i]);
  }
  active.edges.reserve(arcs.size());
  for (const Arc& arc : arcs) {
    if (fed[arc.from] != 0 && heard[arc.to] != 0) active.edges.push_back(*arc.gene);
  }
  return active;
}

void forget_dormant_genes(Genome& genome, const Genome& active, std::size_t most) {
  if (genome.edges.size() <= active.edges.size() + most) return;
  std::size_t excess = genome.edges.size() - active.edges.size() - most;
  std::vector<EdgeGene> kept;
  kept.reserve(genome.edges.size() - excess);
  std::vector<char> is_joined(genome.nodes.size());
  auto next_active = active.edges.begin();
  for (const EdgeGene& edge : genome.edges) {
    if (next_active != active.edges.end() && next_active->innovation == edge.innovation) {
      ++next_active;
    } else if (excess > 0) {
      --excess;
      continue;
    }
    kept.push_back(edge);
    is_joined[genome.place_of(edge.from)] = is_joined[genome.place_of(edge.to)] = 1;
  }
  genome.edges = std::move(kept);
  std::vector<NodeGene> nodes;
  for (std::size_t i = 0; i < genome.nodes.size(); ++i) {
    if (genome.nodes[i].role != Role::hidden || is_joined[i] != 0) nodes.push_back(genome.nodes[i]);
  }
  genome.nodes = std::move(nodes);
}

std::vector<NodeGene> nodes_by_depth(const Genome& genome) {
  std::vector<NodeGene> nodes = genome.nodes;
  std::ranges::stable_sort(nodes, {}, &NodeGene::depth);
  return nodes;
}

Innovations innovations_after(const Genome& genome) {
  Innovations innovations;
  for (const NodeGene& node : genome.nodes) innovations.next = std::max(innovations.next, node.innovation + 1);
  for (const EdgeGene& edge : genome.edges) {
    innovations.next = std::max(innovations.next, edge.innovation + 1);
    innovations.edges[{edge.from, edge.to}] = edge.innovation;
  }
  return innovations;
}

}  // namespace evoconv
