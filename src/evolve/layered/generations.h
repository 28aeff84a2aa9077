#pragma once

#include <optional>
#include <vector>

#include "evolve/layered/layered.h"
#include "evolve/layered/space.h"

namespace evoconv {

/// Whether a child of that origin is the one that its siblings must beat: its parent unchanged, or narrowed evenly.
inline bool is_control(std::string_view origin) { return origin == "copy" || origin == "prune_evenly"; }

/// Breeds and ranks the candidates of a layered search.
///
/// A child that inherits weights has trained for longer than its parent, so it would look fitter even if its mutation
/// did nothing. Hence only networks of one age compete, and one of them is the best parent, unchanged. Nobody waits
/// for a generation to end: once enough of it is in, it becomes the parents, and its stragglers join it there.
class Generations {
 public:
  struct Offspring {
    Child child;
    int age = 0;
    double length = 1;      ///< of its training, in candidates
    bool is_alone = false;  ///< nothing else can train meanwhile
  };

  /// All must outlive this object.
  Generations(const LayeredSettings& settings, const SizeLimits& limits, const LayeredSpace& space, Breeder& breeder);

  void begin(std::vector<Member> seeds);

  /// Makes it the only parent. No child may be in training.
  void descend_from(Member ancestor);
  /// Whether the next child is the first of a generation that has parents.
  [[nodiscard]] bool is_between_generations() const { return age_ > 0 && asked_ == 0; }

  /// A parent that is over the limits has only pruned children. Nothing while all seeds are still in
  /// training.
  std::optional<Offspring> next(Random& random);
  /// A member that is not `kUnfit` may enter its generation.
  void report(const Member& member, int age);

  /// The best of the oldest generation that has been compared with its parent.
  [[nodiscard]] const Member& winner() const;
  [[nodiscard]] const Member& best_seed() const;
  [[nodiscard]] const Population& population() const { return age_ > 0 ? parents_ : children_; }

  [[nodiscard]] nlohmann::json save() const;
  void restore(const nlohmann::json& state);

 private:
  [[nodiscard]] bool is_pruning() const;
  Child random_child(Random& random);
  Child pruned_child(const Member& parent, bool is_even, Random& random);

  const LayeredSettings& settings_;
  const SizeLimits& limits_;
  const LayeredSpace& space_;
  Breeder& breeder_;
  std::vector<Member> seeds_;  ///< with their fitness, once known
  Population parents_;
  Population children_;
  int age_ = 0;
  int asked_ = 0;
  int reported_ = 0;
  bool has_control_ = false;
};

}  // namespace evoconv
