#include "evolve/convneat/genome.h"

#include <algorithm>
#include <set>

#include "base/arithmetic.h"

namespace evoconv::convneat {
namespace {

constexpr Id kIdLimit = Id{1} << 31;
/// Stands for the path in the id of a colour mix.
constexpr Id kMix = 1;

Shape convolved(const Shape& map, const Extent& kernel) {
  return {1, map.height - kernel.y + 1, map.width - kernel.x + 1};
}

class Lowering {
 public:
  Lowering(const Genome& genome, const Input& input) : genome_(genome), graph_{input, {}, {}} {
    graph_.add({.id = -1, .role = Role::input, .shape = input.image});
  }

  Graph finish(int classes) && {
    std::vector<int> ends;
    for (const PathGene& path : genome_.paths) {
      int end = 0;
      for (const Id id : path.nodes) {
        const NodeGene& gene = genome_.node(id);
        end = gene.is_dense() ? add_dense(end, weights_id(path.id, id), gene.units) : add_convolution(end, gene);
      }
      ends.push_back(end);
    }
    const int output = graph_.add({.id = 0, .role = Role::output, .shape = {classes, 1, 1}, .bias = true});
    for (int i = 0; i < count_of(ends); ++i) connect(ends[i], output, weights_id(genome_.paths[i].id));
    return std::move(graph_);
  }

 private:
  int connect(int from, int to, Id weights) {
    graph_.edges.push_back({from, to, bridge(graph_.nodes[from].shape, graph_.nodes[to].shape), weights});
    return to;
  }

  int add_dense(int from, Id id, int units) {
    return connect(from, graph_.add({.id = id, .shape = {units, 1, 1}, .bias = true, .activation = kRelu}), id);
  }

  int add_convolution(int from, const NodeGene& gene) {
    const auto [known, is_new] = continuations_.try_emplace({from, gene.id});
    if (!is_new) return known->second;
    const Shape source = graph_.nodes[from].shape;
    if (source.channels > 1) {
      const Id mix = weights_id(kMix, gene.id);
      from = connect(from, graph_.add({.id = mix, .shape = convolved(source, {})}), mix);
    }
    const Node node{.id = -1 - count_of(graph_.nodes),
                    .shape = convolved(source, gene.kernel),
                    .bias = true,
                    .activation = kRelu,
                    .shared_bias = gene.id};
    return known->second = connect(from, graph_.add(node), gene.id);
  }

  const Genome& genome_;
  Graph graph_;
  std::map<std::pair<int, Id>, int> continuations_;  ///< from a prefix's last node, by the gene that follows
};

}  // namespace

const NodeGene& Genome::node(Id id) const {
  const auto found = std::ranges::lower_bound(nodes, id, {}, &NodeGene::id);
  if (found == nodes.end() || found->id != id) refuse("the genome has no node {}", id);
  return *found;
}

int Genome::convolutions(const PathGene& path) const {
  return static_cast<int>(std::ranges::count_if(path.nodes, [&](Id id) { return !node(id).is_dense(); }));
}

bool Genome::is_valid(const PathGene& path, const Shape& image) const {
  Shape map = image;
  bool is_flat = false;
  for (const Id id : path.nodes) {
    const NodeGene& gene = node(id);
    if (std::ranges::count(path.nodes, id) > 1 || (is_flat && !gene.is_dense())) return false;
    is_flat = gene.is_dense();
    if (!is_flat) map = convolved(map, gene.kernel);
  }
  return map.height >= 1 && map.width >= 1;
}

void Genome::drop_unused_nodes() {
  std::set<Id> used;
  for (const PathGene& path : paths) used.insert(path.nodes.begin(), path.nodes.end());
  std::erase_if(nodes, [&](const NodeGene& gene) { return !used.contains(gene.id); });
}

void to_json(Json& json, const NodeGene& node) {
  json = {{"id", node.id}, {"kernel", {node.kernel.y, node.kernel.x}}, {"units", node.units}};
}

void from_json(const Json& json, NodeGene& node) {
  node = {json.at("id"), {json.at("kernel").at(0), json.at("kernel").at(1)}, json.at("units")};
}

Genome parse_genome(const std::string& text, const Shape& image) {
  Genome genome;
  try {
    Json::parse(text).get_to(genome);
  } catch (const Json::exception& error) {
    refuse("the model's genome is damaged ({})", error.what());
  }
  std::set<Id> ids;
  const auto is_new = [&](Id id) { return id >= kFirstId && id < kIdLimit && ids.insert(id).second; };
  const auto is_sound_node = [&](const NodeGene& node) {
    return is_new(node.id) && is_sound({std::max(node.units, 1), node.kernel.y, node.kernel.x});
  };
  const auto is_sound_path = [&](const PathGene& path) { return is_new(path.id) && genome.is_valid(path, image); };
  if (genome.paths.empty() || !std::ranges::all_of(genome.nodes, is_sound_node) ||
      !std::ranges::all_of(genome.paths, is_sound_path)) {
    refuse("the model's genome is damaged");
  }
  return genome;
}

Id weights_id(Id path, Id node) { return path * kIdLimit + node; }

Graph lower(const Genome& genome, const Input& input, int classes) { return Lowering(genome, input).finish(classes); }

}  // namespace evoconv::convneat
