#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "evolve/space.h"

namespace evoconv {

/// What an operator works on.
struct Mutation {
  Genome& genome;
  Innovations& innovations;
  const Space& space;
  Random& random;
  int most_new_edges = 5;  ///< on each side of an added node
  int most_resize = 2;
  std::vector<std::pair<Id, Id>> heirs{};  ///< old edges, each with a new one that takes its place

  /// The innovation numbers of the nodes that `accepts`, in random order.
  template <class Predicate>
  std::vector<Id> shuffled_nodes(Predicate accepts) {
    std::vector<Id> nodes;
    for (const NodeGene& node : genome.nodes) {
      if (accepts(node)) nodes.push_back(node.innovation);
    }
    random.shuffle(nodes);
    return nodes;
  }

  /// A random edge that `accepts`, or null. Adding an edge invalidates it.
  template <class Predicate>
  EdgeGene* pick_edge(Predicate accepts) {
    std::vector<EdgeGene*> edges;
    for (EdgeGene& edge : genome.edges) {
      if (accepts(edge)) edges.push_back(&edge);
    }
    return edges.empty() ? nullptr : random.pick(edges);
  }

  EdgeGene* pick_enabled_edge() {
    return pick_edge([](const EdgeGene& edge) { return edge.enabled; });
  }

  std::vector<Id> shuffled_hidden_nodes(bool enabled = true) {
    return shuffled_nodes([=](const NodeGene& node) { return node.role == Role::hidden && node.enabled == enabled; });
  }

  /// A random enabled hidden node, or null.
  NodeGene* pick_hidden_node() {
    const std::vector<Id> nodes = shuffled_hidden_nodes();
    return nodes.empty() ? nullptr : &genome.node(nodes[0]);
  }

  void connect(Id from, Id to, const Link& link) { genome.add_edge(innovations, from, to, link); }

  void connect_in_place_of(const EdgeGene& old, Id from, Id to) {
    connect(from, to, old.link);
    heirs.emplace_back(old.innovation, innovations.edge(from, to));
  }
};

/// What an operator claims to do. The property tests hold every registered operator to it.
struct Effect {
  int nodes = 0;                 ///< the change in the number of enabled nodes
  std::optional<int> edges = 0;  ///< the same for edges, or nothing if it varies
  bool reshapes = false;         ///< one node changes shape
  bool relinks = false;          ///< one edge changes what it does
};

/// The paper's search types switch whole families on and off.
enum class Family : std::uint8_t { basic, node, pooling };

struct Operator {
  std::string name;
  std::string help;
  double weight = 1;
  Family family = Family::basic;
  Effect effect;
  /// Returns false, with the genome as it was, if there is nothing to work on.
  bool (*apply)(Mutation&) = nullptr;
};

using Operators = std::vector<Operator>;

// The build generates these from the files in each `operators` folder: `name.cc` defines `register_name(Operators&)`.
Operators graph_operators();
Operators exact_operators();
Operators layered_operators();

}  // namespace evoconv
