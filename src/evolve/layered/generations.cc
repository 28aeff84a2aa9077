#include "evolve/layered/generations.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "evolve/layered/budgeting.h"
#include "evolve/state_json.h"

namespace evoconv {

Generations::Generations(const LayeredSettings& settings, const SizeLimits& limits, const LayeredSpace& space,
                         Breeder& breeder)
    : settings_(settings),
      limits_(limits),
      space_(space),
      breeder_(breeder),
      parents_(settings.population),
      children_(settings.population) {}

void Generations::begin(std::vector<Member> seeds) {
  seeds_ = std::move(seeds);
  parents_ = children_ = Population(settings_.population);
  age_ = asked_ = reported_ = 0;
  has_control_ = false;
}

void Generations::descend_from(Member ancestor) {
  parents_ = children_ = Population(settings_.population);
  parents_.insert(std::move(ancestor));
}

std::optional<Generations::Offspring> Generations::next(Random& random) {
  if (age_ == 0 && asked_ < count_of(seeds_)) {
    Child seed = breeder_.copy(seeds_[asked_], random);
    seed.member.origin = seeds_[asked_++].origin;
    seed.member.parents.clear();
    return Offspring{std::move(seed), 0, kSeedLength, seeds_.size() == 1 && settings_.search != Exploration::random};
  }
  if (settings_.search == Exploration::random) return Offspring{random_child(random), 0, kSeedLength};
  if (age_ == 0) return std::nullopt;
  const std::vector<Member>& parents = parents_.members();
  const bool is_first = asked_++ == 0;
  if (is_pruning()) return Offspring{pruned_child(parents[0], is_first, random), age_, kPruningLength};
  if (is_first) return Offspring{breeder_.copy(parents[0], random), age_};
  // Half of the children come from the best parent, the rest from any.
  return Offspring{random.chance(0.5) ? breeder_.mutate(parents[0], random) : breeder_.breed(parents, random), age_};
}

bool Generations::is_pruning() const {
  return age_ > 0 && space_.fullness(parents_.members()[0].genome, {limits_}) > 1;
}

Child Generations::random_child(Random& random) {
  constexpr int kMostMutations = 8;
  Member member = random.pick(seeds_);
  for (int left = random.between(1, kMostMutations); left > 0; --left) member = breeder_.mutate(member, random).member;
  member.weights = {};
  Child child = breeder_.copy(member, random);
  child.member.origin = "random";
  child.member.parents.clear();
  return child;
}

Child Generations::pruned_child(const Member& parent, bool is_even, Random& random) {
  Member narrow = parent;
  if (is_even) {
    space_.scale_to_fit(narrow.genome, space_.envelope);
  } else {
    space_.prune_to_fit(narrow.genome, random);
  }
  Child child = breeder_.copy(narrow, random);
  child.member.origin = is_even ? "prune_evenly" : "prune";
  return child;
}

void Generations::report(const Member& member, int age) {
  const auto seed = std::ranges::find(seeds_, member.origin, &Member::origin);
  if (seed != seeds_.end()) seed->fitness = member.fitness;
  const bool may_enter = member.fitness != kUnfit && age >= age_ - 1;
  breeder_.record(member.origin, may_enter && (age == age_ ? children_ : parents_).insert(member));
  if (age != age_ || settings_.search == Exploration::random) return;

  has_control_ = has_control_ || is_control(member.origin);
  const int brood = is_pruning() ? settings_.pruning_brood : settings_.brood;
  const bool is_complete = ++reported_ >= (age_ == 0 ? count_of(seeds_) : brood) && (age_ == 0 || has_control_);
  if (!is_complete) return;
  // If every child failed, the same parents try again.
  if (!children_.members().empty()) {
    parents_ = std::exchange(children_, Population(settings_.population));
    ++age_;
  }
  asked_ = 0;
  reported_ = 0;
  has_control_ = false;
}

const Member& Generations::winner() const {
  if (!children_.members().empty() && (has_control_ || age_ == 0)) return children_.members()[0];
  return age_ > 0 ? parents_.members()[0] : seeds_[0];
}

const Member& Generations::best_seed() const { return *std::ranges::min_element(seeds_, {}, &Member::fitness); }

Json Generations::save() const {
  return {{"seeds", seeds_}, {"parents", parents_},   {"children", children_},      {"age", age_},
          {"asked", asked_}, {"reported", reported_}, {"has_control", has_control_}};
}

void Generations::restore(const Json& state) {
  parents_ = children_ = Population(settings_.population);
  state.at("seeds").get_to(seeds_);
  state.at("parents").get_to(parents_);
  state.at("children").get_to(children_);
  state.at("age").get_to(age_);
  state.at("asked").get_to(asked_);
  state.at("reported").get_to(reported_);
  state.at("has_control").get_to(has_control_);
}

}  // namespace evoconv
