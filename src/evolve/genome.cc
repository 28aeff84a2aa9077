#include "evolve/genome.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/error.h"

namespace evoconv {
namespace {

template <class Nodes>
auto& find_node(Nodes& nodes, Id innovation) {
  const auto found = std::ranges::lower_bound(nodes, innovation, {}, &NodeGene::innovation);
  if (found == nodes.end() || found->innovation != innovation) refuse("the genome has no node {}", innovation);
  return *found;
}

}  // namespace

Id Innovations::edge(Id from, Id to) {
  const auto [known, is_new] = edges.try_emplace({from, to}, next);
  if (is_new) ++next;
  return known->second;
}

const NodeGene& Genome::node(Id innovation) const { return find_node(nodes, innovation); }
NodeGene& Genome::node(Id innovation) { return find_node(nodes, innovation); }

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
  std::vector<std::pair<double, const EdgeGene*>> edges;  // by the depth of the source
  for (const EdgeGene& edge : genome.edges) {
    const NodeGene& source = genome.node(edge.from);
    if (edge.enabled && source.enabled && genome.node(edge.to).enabled) edges.emplace_back(source.depth, &edge);
  }
  std::ranges::sort(edges);

  std::unordered_set<Id> fed;
  std::unordered_set<Id> heard;
  for (const NodeGene& node : genome.nodes) {
    if (node.role != Role::hidden) (node.role == Role::input ? fed : heard).insert(node.innovation);
  }
  for (const auto& [depth, edge] : edges) {
    if (fed.contains(edge->from)) fed.insert(edge->to);
  }
  Genome active;
  for (const auto& [depth, edge] : std::views::reverse(edges)) {
    if (!fed.contains(edge->from) || !heard.contains(edge->to)) continue;
    heard.insert(edge->from);
    active.edges.push_back(*edge);
  }
  std::ranges::sort(active.edges, {}, &EdgeGene::innovation);
  for (const NodeGene& node : genome.nodes) {
    if (node.role == Role::output && !fed.contains(node.innovation)) return std::nullopt;
    if (node.role == Role::input || heard.contains(node.innovation)) active.nodes.push_back(node);
  }
  return active;
}

void forget_dormant_genes(Genome& genome, const Genome& active, std::size_t most) {
  if (genome.edges.size() <= active.edges.size() + most) return;
  std::size_t excess = genome.edges.size() - active.edges.size() - most;
  std::vector<EdgeGene> kept;
  std::unordered_set<Id> joined;
  for (const EdgeGene& edge : genome.edges) {
    if (excess > 0 && !std::ranges::binary_search(active.edges, edge.innovation, {}, &EdgeGene::innovation)) {
      --excess;
    } else {
      kept.push_back(edge);
      joined.insert({edge.from, edge.to});
    }
  }
  genome.edges = std::move(kept);
  std::erase_if(genome.nodes,
                [&](const NodeGene& node) { return node.role == Role::hidden && !joined.contains(node.innovation); });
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
