#include "evolve/breeder.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/error.h"
#include "evolve/genome_text.h"

namespace evoconv {
namespace {

constexpr int kAttempts = 200;

}  // namespace

BreedingSettings::BreedingSettings(const Operators& own) : operators(graph_operators()) {
  operators.insert(operators.end(), own.begin(), own.end());
}

double& BreedingSettings::weight(std::string_view name) {
  return operators.at(std::ranges::find(operators, name, &Operator::name) - operators.begin()).weight;
}

void BreedingSettings::describe(Schema& schema, const std::string& prefix) {
  schema.add(prefix + "inherit_weights", inherit_weights, "Children start from their parents' trained weights");
  schema.add(prefix + "most_new_edges", most_new_edges, {1, 100}, "On each side of an added node");
  schema.add(prefix + "most_mutations", most_mutations, {1, 1000}, "A child gets from one to this many");
  schema.add(prefix + "dormant_ratio", dormant_ratio, {0, 1e6},
             "Most unexpressed edges that a genome keeps for each expressed one, beyond 50");
  schema.add(prefix + "crossover.rate", crossover_rate, kFraction, "Share of children that have two parents");
  schema.add(prefix + "crossover.fitter", crossover.fitter, kFraction,
             "Chance to keep an edge of the fitter parent alone");
  schema.add(prefix + "crossover.other", crossover.other, kFraction,
             "Chance to keep an edge of the other parent alone");
  for (Operator& op : operators)
    schema.add(prefix + "mutation." + op.name, op.weight, {0, 1e6}, "Weight of: " + op.help);
}

Network Child::network() const {
  const WeightLayout layout(graph);
  if (member.weights.size() == layout.slots().size()) return {graph, member.weights};
  return {graph, layout.unflatten(layout.flatten(member.weights))};
}

void Child::learn(Weights trained) {
  trained.fill_from(member.weights);
  member.weights = std::move(trained);
}

Model model_of(Network network, const Genome& genome, const Task& task, std::string strategy) {
  return {std::move(network), task.classes, std::move(strategy), genome_text(expressed(genome).value_or(Genome()))};
}

Breeder::Breeder(BreedingSettings settings, const Space& space, SizeLimits size_limits, int most_resize)
    : limits(size_limits), settings_(std::move(settings)), space_(space), most_resize_(most_resize) {
  for (const Operator& op : settings_.operators) weights.push_back(op.weight);
  if (std::reduce(weights.begin(), weights.end()) == 0)
    refuse("every mutation has weight 0; give one a positive weight");
}

std::optional<Graph> Breeder::lower(const Genome& genome) const {
  const std::optional<Genome> active = expressed(genome);
  return active ? lower_active(*active) : std::nullopt;
}

std::optional<Graph> Breeder::lower_active(const Genome& active) const {
  std::optional<Graph> graph = space_.lower(active);
  if (graph && !limits.allow(*graph)) graph.reset();
  return graph;
}

std::optional<Child> Breeder::raise(Member member, Random& random) const {
  std::optional<Graph> graph = lower(member.genome);
  if (!graph) return std::nullopt;
  return with_weights({std::move(member), std::move(*graph)}, random);
}

Child Breeder::with_weights(Child child, Random& random) const {
  child.learn(space_.inherit(child.graph, child.member.weights, random));
  return child;
}

Member Breeder::adopt(const Task& task) {
  const Model& model = task.start.value();  // NOLINT(bugprone-unchecked-optional-access): callers check
  Member member{.genome = parse_genome(model.genome), .weights = model.network.weights, .origin = "start"};
  innovations = innovations_after(member.genome);
  space_.add_classes(member.genome, innovations, static_cast<int>(task.classes.size()));
  return member;
}

Child Breeder::breed(std::span<const Member> members, Random& random) {
  if (members.size() > 1 && random.chance(settings_.crossover_rate)) {
    for (int attempt = 0; attempt < kAttempts / 10; ++attempt) {
      const int first = random.below(std::ssize(members));
      const int second = (first + 1 + random.below(std::ssize(members) - 1)) % static_cast<int>(members.size());
      auto child = try_crossover(members[std::min(first, second)], members[std::max(first, second)], random);
      if (child) return std::move(*child);
    }
  }
  return mutate(random.pick(members), random);
}

Child Breeder::mutate(const Member& parent, Random& random) {
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (auto child = try_mutation(parent, random)) return std::move(*child);
  }
  return copy(parent, random);
}

Child Breeder::copy(const Member& parent, Random& random) const {
  auto child = raise({.genome = parent.genome,
                      .weights = settings_.inherit_weights ? parent.weights : Weights(),
                      .origin = "copy",
                      .parents = {parent.id}},
                     random);
  if (!child) fail("member {} of the population is not a valid network", parent.id);
  return std::move(*child);
}

std::vector<Candidate> Breeder::candidates(const Population& population, const Task& task,
                                           const std::string& strategy) const {
  std::vector<Candidate> all;
  for (const Member& member : population.members()) {
    std::optional<Graph> graph = lower(member.genome);
    if (!graph || member.fitness == kUnfit) continue;
    Model model = model_of(Child{member, std::move(*graph)}.network(), member.genome, task, strategy);
    all.push_back({member.id, std::move(model), {}, member.fitness, member.origin, member.parents});
  }
  return all;
}

void Breeder::record(const std::string& origin, bool inserted) {
  count_child(counts, origin, &OperatorCount::generated);
  if (inserted) count_child(counts, origin, &OperatorCount::inserted);
}

std::optional<Child> Breeder::try_mutation(const Member& parent, Random& random) {
  Member child{.genome = parent.genome};
  Mutation mutation{child.genome, innovations, space_, random, settings_.most_new_edges, most_resize_};
  for (int left = settings_.most_mutations > 1 ? random.between(1, settings_.most_mutations) : 1; left > 0; --left) {
    const Operator& op = settings_.operators[random.weighted(weights)];
    if (op.apply(mutation)) child.origin += (child.origin.empty() ? "" : "+") + op.name;
  }
  if (child.origin.empty()) return std::nullopt;
  return finish(std::move(child), std::array{&parent}, mutation.heirs, random);
}

std::optional<Child> Breeder::try_crossover(const Member& fitter, const Member& other, Random& random) const {
  return finish({.genome = crossover(fitter.genome, other.genome, settings_.crossover, random), .origin = "crossover"},
                std::array{&fitter, &other}, {}, random);
}

std::optional<Child> Breeder::finish(Member child, std::span<const Member* const> parents,
                                     std::span<const std::pair<Id, Id>> heirs, Random& random) const {
  space_.adjust(child.genome);
  const std::optional<Genome> active = expressed(child.genome);
  if (!active) return std::nullopt;
  std::optional<Graph> graph = lower_active(*active);
  if (!graph) return std::nullopt;
  for (const Member* parent : parents) {
    if (demands_change && lower(parent->genome) == graph) return std::nullopt;
    child.parents.push_back(parent->id);
  }
  forget_dormant(child.genome, *active);
  Child made{std::move(child), std::move(*graph)};
  if (!settings_.inherit_weights) return with_weights(std::move(made), random);
  Weights estate = parents[0]->weights;
  for (const Member* parent : parents.subspan(1)) estate.fill_from(parent->weights);
  for (const auto& [ancestor, heir] : heirs) space_.bequeath(estate, ancestor, heir);
  made.member.weights = space_.inherit(made.graph, estate, random);
  if (hands_on_dormant_weights) fill_genes(made.member, estate);
  return made;
}

/// Crossover hands on every gene of both parents, so without this genomes would grow for as long as a search lasts.
void Breeder::forget_dormant(Genome& genome, const Genome& active) const {
  constexpr double kAlwaysKept = 50;
  forget_dormant_genes(
      genome, active,
      static_cast<std::size_t>(kAlwaysKept + settings_.dormant_ratio * static_cast<double>(active.edges.size())));
}

void Breeder::fill_genes(Member& member, const Weights& source) const {
  member.weights.fill_from(source, [&](WeightKey key) {
    const Id gene = space_.gene_of(key.id);
    return std::ranges::binary_search(member.genome.edges, gene, {}, &EdgeGene::innovation) ||
           std::ranges::binary_search(member.genome.nodes, gene, {}, &NodeGene::innovation);
  });
}

void Breeder::fill_from_kin(Member& member, std::span<const Member> members) const {
  const auto parent = std::ranges::find_first_of(members, member.parents, {}, &Member::id);
  if (!members.empty()) fill_genes(member, (parent != members.end() ? *parent : members[0]).weights);
}

}  // namespace evoconv
