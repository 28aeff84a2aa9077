#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "base/schema.h"
#include "evolve/crossover.h"
#include "evolve/operator.h"
#include "evolve/population.h"
#include "evolve/strategy.h"

namespace evoconv {

struct BreedingSettings {
  /// The graph operators, then a strategy's own.
  explicit BreedingSettings(const Operators& own);

  Operators operators;
  double crossover_rate = 0.2;
  CrossoverRates crossover;
  int most_new_edges = 5;
  int most_mutations = 1;
  double dormant_ratio = 2;
  bool inherit_weights = true;

  /// Of the operator with that name.
  double& weight(std::string_view name);
  void describe(Schema& schema, const std::string& prefix);
};

/// A genome on its way to being trained.
struct Child {
  Member member;
  Graph graph;

  [[nodiscard]] Network network() const;
  /// Takes in the trained weights.
  void learn(Weights trained);
};

Model model_of(Network network, const Genome& genome, const Task& task, std::string strategy);

/// Makes valid children within the size limits.
class Breeder {
 public:
  /// The space must outlive the breeder.
  Breeder(BreedingSettings settings, const Space& space, SizeLimits size_limits, int most_resize = 2);

  /// Gives the genome a graph, and the weights that its parents did not. Nothing if it is invalid or too large.
  [[nodiscard]] std::optional<Child> raise(Member member, Random& random) const;
  /// The task's starting model, with outputs for any new classes. Its innovation numbers become the breeder's.
  Member adopt(const Task& task);

  /// By mutation or crossover of random members. A parent is copied if no valid child turns up.
  Child breed(std::span<const Member> members, Random& random);
  Child mutate(const Member& parent, Random& random);
  /// The parent's structure again.
  [[nodiscard]] Child copy(const Member& parent, Random& random) const;

  /// The members that have been evaluated, with their own weights.
  [[nodiscard]] std::vector<Candidate> candidates(const Population& population, const Task& task,
                                                  const std::string& strategy) const;

  /// Gives the member's genes that have no weights those of its nearest kin: a parent, or else the fittest.
  void fill_from_kin(Member& member, std::span<const Member> members) const;

  /// Counts a child of that origin.
  void record(const std::string& origin, bool inserted);

  [[nodiscard]] const Operators& operators() const { return settings_.operators; }

  SizeLimits limits;
  Innovations innovations;
  OperatorCounts counts;
  std::vector<double> weights;  ///< of the operators
  /// Whether a child must differ from its parents in the genes that it expresses.
  bool demands_change = false;
  /// Whether a child takes along the weights of its unexpressed genes, which may be most of them.
  bool hands_on_dormant_weights = true;

 private:
  std::optional<Child> try_mutation(const Member& parent, Random& random);
  [[nodiscard]] std::optional<Child> try_crossover(const Member& fitter, const Member& other, Random& random) const;
  [[nodiscard]] std::optional<Child> finish(Member child, std::span<const Member* const> parents,
                                            std::span<const std::pair<Id, Id>> heirs, Random& random) const;
  void forget_dormant(Genome& genome, const Genome& active) const;
  void fill_genes(Member& member, const Weights& source) const;
  [[nodiscard]] Child with_weights(Child child, Random& random) const;
  [[nodiscard]] std::optional<Graph> lower(const Genome& genome) const;
  [[nodiscard]] std::optional<Graph> lower_active(const Genome& active) const;

  BreedingSettings settings_;
  const Space& space_;
  int most_resize_;
};

}  // namespace evoconv
