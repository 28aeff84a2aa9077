#pragma once

#include <optional>

#include "base/json.h"
#include "network/network.h"

namespace evoconv::convneat {

/// A convolution node has one filter for all its paths. A dense node has weights for each.
struct NodeGene {
  Id id = 0;
  Extent kernel{};  ///< of a convolution node
  int units = 0;    ///< of a dense node; 0 makes it a convolution node

  [[nodiscard]] bool is_dense() const { return units > 0; }
  bool operator==(const NodeGene&) const = default;
};

/// The nodes between the input and the output.
struct PathGene {
  Id id = 0;
  std::vector<Id> nodes{};
  bool operator==(const PathGene&) const = default;
};

/// Nodes and paths are numbered from one counter, which starts here.
inline constexpr Id kFirstId = 2;
inline constexpr int kLargestKernel = 7;
inline constexpr int kMostUnits = 128;

struct Genome {
  std::vector<NodeGene> nodes;  ///< by id
  std::vector<PathGene> paths;

  /// Throws InputError if there is none.
  [[nodiscard]] const NodeGene& node(Id id) const;
  /// How many of the path's nodes are convolutions, which lead it.
  [[nodiscard]] int convolutions(const PathGene& path) const;
  /// Whether its convolutions come first, no node comes twice, and its map does not vanish.
  [[nodiscard]] bool is_valid(const PathGene& path, const Shape& image) const;
  void drop_unused_nodes();
  bool operator==(const Genome&) const = default;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PathGene, id, nodes)
void to_json(Json& json, const NodeGene& node);
void from_json(const Json& json, NodeGene& node);
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Genome, nodes, paths)

/// Reads Model::genome. Throws InputError if it is damaged.
Genome parse_genome(const std::string& text, const Shape& image);

/// The id of the weights that a path has in a dense node, or with none in the output.
Id weights_id(Id path, Id node = 0);

/// A tree of the paths' convolutions, in which a shared prefix stands once, with each path's dense layers after it.
Graph lower(const Genome& genome, const Input& input, int classes);

}  // namespace evoconv::convneat
