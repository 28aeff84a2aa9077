#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "network/graph.h"

namespace evoconv {

/// Inputs have depth 0 and outputs depth 1. Edges run toward greater depth.
struct NodeGene {
  Id innovation = 0;
  Role role = Role::hidden;
  double depth = 0;
  Shape shape{};
  bool enabled = true;

  bool operator==(const NodeGene&) const = default;
};

enum class LinkType : std::uint8_t { convolution, pooling, separable };
constexpr auto names_of(LinkType /*tag*/) { return std::array{"convolution", "pooling", "separable"}; }

enum class Shrink : std::uint8_t { pool_after, pool_before, stride };
constexpr auto names_of(Shrink /*tag*/) { return std::array{"pool_after", "pool_before", "stride"}; }

/// What an edge does. In EXACT the node sizes decide all but the type.
struct Link {
  LinkType type = LinkType::convolution;
  int kernel = 3;
  int groups = 1;
  Shrink shrink = Shrink::pool_after;
  int overlap = 0;  ///< of the windows of a fractional pooling

  bool operator==(const Link&) const = default;
};

struct EdgeGene {
  Id innovation = 0;
  Id from = 0;
  Id to = 0;
  Link link{};
  bool enabled = true;

  bool operator==(const EdgeGene&) const = default;
};

/// Numbers new genes for a whole search, so that crossover can match them without comparing graphs.
struct Innovations {
  Id next = 0;
  std::map<std::pair<Id, Id>, Id> edges;

  Id node() { return next++; }
  /// The same two nodes always get the same number.
  Id edge(Id from, Id to);
};

/// Both lists are ordered by innovation number. Disabled genes stay.
struct Genome {
  std::vector<NodeGene> nodes;
  std::vector<EdgeGene> edges;

  [[nodiscard]] const NodeGene& node(Id innovation) const;
  NodeGene& node(Id innovation);
  /// In `nodes`.
  [[nodiscard]] std::size_t place_of(Id node) const;

  Id add_node(Innovations& innovations, Role role, double depth, const Shape& shape);
  void add_edge(Innovations& innovations, Id from, Id to, const Link& link);
  /// Switches a node together with its edges.
  void switch_node(Id innovation, bool enabled);

  bool operator==(const Genome&) const = default;
};

/// The enabled genes that lie on a path from an input to an output, or nothing if an output has no such path.
std::optional<Genome> expressed(const Genome& genome);

/// Drops the oldest edges that are not expressed, until at most `most` are left, and then the hidden nodes without
/// edges.
void forget_dormant_genes(Genome& genome, const Genome& active, std::size_t most);

/// The nodes in the order of computation: by depth, then by innovation number.
std::vector<NodeGene> nodes_by_depth(const Genome& genome);

/// Innovations that continue those of a genome from another search.
Innovations innovations_after(const Genome& genome);

}  // namespace evoconv
