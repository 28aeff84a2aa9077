#include "evolve/layered/starting_points.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "evolve/layered/budgeting.h"
#include "evolve/layered/channel_order.h"
#include "evolve/layered/effort.h"
#include "evolve/layered/seeds.h"
#include "evolve/state_json.h"

namespace evoconv {

StartingPoints::StartingPoints(const LayeredSettings& settings, const Task& task, LayeredSpace& space, Breeder& breeder)
    : settings_(settings), task_(task), space_(space), breeder_(breeder) {
  if (!task.start) return;
  start_ = breeder.adopt(task);
  const Graph& graph = task.start->network.graph;
  if (!start_->weights.empty() && !task.limits.allow(graph)) sort_channels(graph, start_->weights);
}

Json StartingPoints::save() const { return start_; }

void StartingPoints::restore(const Json& state) { state.get_to(start_); }

Child StartingPoints::probe() {
  Child child = std::move(seeds({SeedShape::plain, SeedShape::mixed, SeedShape::separable}, probe_envelope(task_))[0]);
  child.member.origin = "probe";
  return child;
}

std::vector<Child> StartingPoints::for_capacity(double capacity) {
  using enum SeedShape;
  if (start_) return {continuation(*start_)};
  space_.envelope = search_envelope(settings_, task_, capacity);
  if (settings_.seeds != all) return seeds({settings_.seeds}, space_.envelope);
  // Full convolutions learn the most in a second, and separable ones the most in a weight.
  constexpr double kCramped = 0.4;
  std::vector<Child> children = seeds({plain, mixed, separable}, space_.envelope);
  if (task_.limits.any() && effort_of(children[0].graph) < kCramped * space_.envelope.effort)
    std::ranges::reverse(children);
  return children;
}

std::vector<Child> StartingPoints::seeds(const std::vector<SeedShape>& shapes, const Envelope& envelope) {
  std::vector<Child> children;
  std::optional<Graph> smallest;
  for (const SeedShape shape : shapes) {
    Random random(task_.seed, Stream::weights);
    const Genome genome = seed_genome(shape, space_, envelope, count_of(task_.classes), breeder_.innovations);
    if (auto child = breeder_.raise({.genome = genome, .origin = fmt::format("seed_{}", name_of(shape))}, random)) {
      children.push_back(std::move(*child));
    } else if (const auto graph = space_.lower(genome)) {
      if (!smallest || task_.limits.fullness(*graph) < task_.limits.fullness(*smallest)) smallest = graph;
    }
  }
  if (children.empty()) {
    refuse("the size limit is too small: the smallest network has {}",
           task_.limits.describe(smallest.value_or(Graph())));
  }
  return children;
}

/// The model keeps its size unless it is over the limits.
Child StartingPoints::continuation(Member start) {
  space_.envelope = {task_.limits};
  space_.adjust(start.genome);
  Random random(task_.seed, Stream::weights);
  auto child = breeder_.raise(std::move(start), random);
  if (!child) refuse("the starting model cannot be brought within the size limit");
  space_.envelope.effort = effort_of(child->graph);
  return std::move(*child);
}

}  // namespace evoconv
