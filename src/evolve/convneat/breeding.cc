#include "evolve/convneat/breeding.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "evolve/inheritance.h"

namespace evoconv::convneat {

Breeder::Breeder(const ConvneatSettings& settings, const Task& task) : settings_(settings), task_(task) {
  if (task.start) {
    founder_ = {.genome = parse_genome(task.start->genome, task.input.image),
                .weights = task.start->network.weights,
                .origin = "start"};
    for (const NodeGene& node : founder_.genome.nodes) next_id = std::max(next_id, node.id + 1);
    for (const PathGene& path : founder_.genome.paths) next_id = std::max(next_id, path.id + 1);
  } else {
    founder_ = {.genome = {{}, {{next_id++}}}, .origin = "minimal"};
  }
  const Graph graph = lower(founder_.genome);
  if (!task.limits.allow(graph))
    refuse("the size limit is too small: the search starts from {}", task.limits.describe(graph));
  limits_ = task.limits;
  if (limits_.weights == 0) limits_.weights = cost_of(graph).weights + settings.most_weights;
}

Individual Breeder::child_of(const Individual& parent, const Individual& mate, Random& random) {
  constexpr int kAttempts = 50;
  Individual child{.genome = parent.genome, .origin = "copy", .parents = {parent.id}};
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Individual varied = vary(parent, mate, random);
    if (!limits_.allow(lower(varied.genome))) continue;
    child = std::move(varied);
    break;
  }
  if (child.weights.empty()) child.weights = parent.weights;
  std::erase(child.parents, -1);
  complete(child, random);
  return child;
}

Individual Breeder::vary(const Individual& parent, const Individual& mate, Random& random) {
  Individual child{.genome = parent.genome, .weights = parent.weights, .parents = {parent.id}};
  Mutation mutation{child.genome, next_id, task_.input.image, random};
  std::vector<std::string_view> names;
  if (!settings_.paper_only && mate.id != parent.id) {
    if (random.chance(settings_.path_crossover) && cross_paths(mutation, mate.genome))
      names.emplace_back("cross_paths");
    if (random.chance(settings_.splice_crossover) && splice_paths(mutation, mate.genome))
      names.emplace_back("splice_paths");
  }
  if (!names.empty()) {
    child.parents.push_back(mate.id);
    child.weights.fill_from(mate.weights);
  }
  for (const Operator& op : settings_.operators) {
    const bool is_on = !settings_.paper_only || op.name != "delete_path";
    if (is_on && random.chance(op.rate) && op.apply(mutation)) names.emplace_back(op.name);
  }
  if (settings_.merge_duplicates && !settings_.paper_only) merge_duplicates(child.genome, child.weights);
  child.origin = names.empty() ? "copy" : fmt::format("{}", fmt::join(names, "+"));
  return child;
}

void Breeder::complete(Individual& individual, Random& random) const {
  const Graph graph = lower(individual.genome);
  Weights weights = initialise(graph, random, individual.weights);
  const WeightLayout layout(graph);
  for (const Slot& slot : layout.slots()) {
    const auto old = individual.weights.find(slot.key);
    if (graph.nodes[slot.node].role != Role::output || (old && old->shape == slot.shape)) continue;
    // So a new path starts by adding little to the logits, and a new class leaves the old ones as they were.
    const MutableTensor tensor = weights.at(slot.key);
    quieten(tensor);
    if (old && old->shape[0] != slot.shape[0]) copy_overlap(*old, tensor);
  }
  individual.weights = std::move(weights);
}

Graph Breeder::lower(const Genome& genome) const {
  return convneat::lower(genome, task_.input, count_of(task_.classes));
}

Model Breeder::model(const Individual& individual) const {
  return {{lower(individual.genome), individual.weights}, task_.classes, "convneat", Json(individual.genome).dump()};
}

}  // namespace evoconv::convneat
