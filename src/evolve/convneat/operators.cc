#include "evolve/convneat/operators.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace evoconv::convneat {
namespace {

constexpr int kAttempts = 20;

/// Adds a copy of a random path, with the node somewhere among those of its kind.
bool add_path_through(Mutation& mutation, Id node) {
  Genome& genome = mutation.genome;
  PathGene path = mutation.random.pick(genome.paths);
  const int convolutions = genome.convolutions(path);
  const int place = genome.node(node).is_dense() ? mutation.random.between(convolutions, count_of(path.nodes))
                                                 : mutation.random.between(0, convolutions);
  path.nodes.insert(path.nodes.begin() + place, node);
  if (!genome.is_valid(path, mutation.image)) return false;
  path.id = mutation.next_id++;
  genome.paths.push_back(std::move(path));
  return true;
}

template <bool kDense>
bool add_node(Mutation& mutation) {
  const auto side = [&] { return mutation.random.between(1, kLargestKernel); };
  const Id id = mutation.next_id++;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    mutation.genome.nodes.push_back(kDense ? NodeGene{id, {}, mutation.random.between(1, kMostUnits)}
                                           : NodeGene{id, {side(), side()}});
    if (add_path_through(mutation, id)) return true;
    mutation.genome.nodes.pop_back();
  }
  return false;
}

bool add_edge(Mutation& mutation) {
  for (int attempt = 0; attempt < kAttempts && !mutation.genome.nodes.empty(); ++attempt) {
    if (add_path_through(mutation, mutation.random.pick(mutation.genome.nodes).id)) return true;
  }
  return false;
}

bool delete_node(Mutation& mutation) {
  Genome& genome = mutation.genome;
  if (genome.nodes.empty()) return false;
  const Id node = mutation.random.pick(genome.nodes).id;
  for (PathGene& path : genome.paths) std::erase(path.nodes, node);
  genome.drop_unused_nodes();
  return true;
}

bool delete_edge(Mutation& mutation) {
  std::vector<PathGene*> paths;
  for (PathGene& path : mutation.genome.paths) {
    if (!path.nodes.empty()) paths.push_back(&path);
  }
  if (paths.empty()) return false;
  std::vector<Id>& nodes = mutation.random.pick(paths)->nodes;
  nodes.erase(nodes.begin() + mutation.random.below(std::ssize(nodes)));
  mutation.genome.drop_unused_nodes();
  return true;
}

bool delete_path(Mutation& mutation) {
  std::vector<PathGene>& paths = mutation.genome.paths;
  if (paths.size() < 2) return false;
  paths.erase(paths.begin() + mutation.random.below(std::ssize(paths)));
  mutation.genome.drop_unused_nodes();
  return true;
}

/// The caller drops those that no path comes to use.
void take_nodes(Genome& genome, const Genome& other) {
  std::vector<NodeGene> nodes;
  std::ranges::set_union(genome.nodes, other.nodes, std::back_inserter(nodes), {}, &NodeGene::id, &NodeGene::id);
  genome.nodes = std::move(nodes);
}

}  // namespace

std::vector<Operator> operators() {
  return {{"add_convolution", "a new path through a new convolution node", 0.8, add_node<false>},
          {"add_dense", "a new path through a new dense node", 0.2, add_node<true>},
          {"add_edge", "a new path through one more of the nodes", 0.5, add_edge},
          {"delete_node", "a node leaving all its paths", 0.3, delete_node},
          {"delete_edge", "a node leaving one path", 0.3, delete_edge},
          {"delete_path", "a whole path going; the paper has none", 0.3, delete_path}};
}

bool cross_paths(Mutation& mutation, const Genome& other) {
  Genome& genome = mutation.genome;
  const std::size_t before = genome.paths.size();
  for (const PathGene& path : other.paths) {
    if (std::ranges::count(genome.paths, path.id, &PathGene::id) == 0 && mutation.random.chance(0.5))
      genome.paths.push_back(path);
  }
  take_nodes(genome, other);
  genome.drop_unused_nodes();
  return genome.paths.size() > before;
}

bool splice_paths(Mutation& mutation, const Genome& other) {
  Genome& genome = mutation.genome;
  take_nodes(genome, other);
  std::vector<PathGene> splices;
  for (const PathGene& head : genome.paths) {
    for (const PathGene& tail : other.paths) {
      for (auto joint = head.nodes.begin(); joint != head.nodes.end(); ++joint) {
        const auto rest = std::ranges::find(tail.nodes, *joint);
        if (rest == tail.nodes.end()) continue;
        PathGene splice{0, {head.nodes.begin(), joint}};
        splice.nodes.insert(splice.nodes.end(), rest, tail.nodes.end());
        const bool is_new = std::ranges::count(genome.paths, splice.nodes, &PathGene::nodes) == 0;
        if (is_new && genome.is_valid(splice, mutation.image)) splices.push_back(std::move(splice));
      }
    }
  }
  if (!splices.empty()) genome.paths.push_back({mutation.next_id++, mutation.random.pick(splices).nodes});
  genome.drop_unused_nodes();
  return !splices.empty();
}

void merge_duplicates(Genome& genome, Weights& weights) {
  std::ranges::sort(genome.paths, {}, &PathGene::id);
  std::vector<PathGene> kept;
  for (PathGene& path : genome.paths) {
    const auto twin = std::ranges::find(kept, path.nodes, &PathGene::nodes);
    if (twin == kept.end()) {
      kept.push_back(std::move(path));
    } else if (genome.convolutions(path) == count_of(path.nodes)) {
      const WeightKey key{WeightKind::filter, weights_id(twin->id)};
      const auto ours = weights.find(key);
      const auto theirs = weights.find({WeightKind::filter, weights_id(path.id)});
      if (!ours || !theirs || ours->shape != theirs->shape) continue;
      std::ranges::transform(ours->values, theirs->values, weights.at(key).values.begin(), std::plus());
    }
  }
  genome.paths = std::move(kept);
}

}  // namespace evoconv::convneat
