#pragma once

#include <vector>

#include "evolve/layered/layered.h"
#include "evolve/layered/space.h"

namespace evoconv {

/// The networks that a layered search begins with. Each list has at least one, the most promising first.
class StartingPoints {
 public:
  /// All must outlive this object.
  StartingPoints(const LayeredSettings& settings, const Task& task, LayeredSpace& space, Breeder& breeder);

  /// Throws InputError, with the smallest possible size, if no network is within the limits.
  Child probe();
  /// The seeds for that much work (see `search_envelope`), or the task's starting model. Sets the space's envelope.
  std::vector<Child> for_capacity(double capacity);

  [[nodiscard]] bool has_start() const { return start_.has_value(); }
  /// In place of seeds.
  void start_from(Member member) { start_ = std::move(member); }

  [[nodiscard]] nlohmann::json save() const;
  void restore(const nlohmann::json& state);

 private:
  std::vector<Child> seeds(const std::vector<SeedShape>& shapes, const Envelope& envelope);
  Child continuation(Member start);

  const LayeredSettings& settings_;
  const Task& task_;
  LayeredSpace& space_;
  Breeder& breeder_;
  std::optional<Member> start_;
};

}  // namespace evoconv
