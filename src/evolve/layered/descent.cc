#include "evolve/layered/descent.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "evolve/layered/budgeting.h"

namespace evoconv {

/// In times the limits. A smaller ancestor does not repay its training.
constexpr double kLeastAncestor = 1.4;

bool Descent::plan(std::vector<Member>& seeds, double seconds_left, double speed, double images_per_second) {
  constexpr double kFewestGenerations = 6;
  constexpr double kMostSeedShare = 0.06;
  const bool inherits = settings_.search == Exploration::evolution && settings_.breeding.inherit_weights;
  if (!inherits || !task_.has_clock() || !task_.limits.any()) return false;
  const double candidate = candidate_seconds(settings_, images_per_second);
  const bool compares_seeds =
      static_cast<double>(seeds.size()) * kSeedLength * candidate < kMostSeedShare * seconds_left;
  const std::size_t seed_count = compares_seeds ? seeds.size() : 1;
  const double begins = seconds_left - static_cast<double>(seed_count) * kSeedLength * candidate;
  const double side_jobs = side_job_seconds(settings_, task_, images_per_second);
  const double rest = begins - side_jobs;
  const double generation = (settings_.pruning_brood + 1) * kPruningLength * candidate;
  if (settings_.descent_share * rest < kFewestGenerations * generation) return false;

  Task loose = task_;
  loose.limits = task_.limits.times(settings_.ancestor_size);
  Envelope ancestor = search_envelope(settings_, loose, speed * seconds_left);
  const auto images = static_cast<double>(task_.images_in(settings_.ancestor_epochs));
  ancestor.effort = std::min(ancestor.effort, settings_.ancestor_share * rest * speed / images);
  Genome genome = seeds[0].genome;
  space_.scale_to_fit(genome, ancestor);
  const double size = space_.fullness(genome, {task_.limits});
  if (size < kLeastAncestor) return false;

  // What neither training can use goes to evolution.
  const double useful = useful_images(settings_, task_) / images_per_second;
  const double final = std::min((1 - settings_.ancestor_share - settings_.descent_share) * rest,
                                std::max(useful, kSmallestFinalShare * rest));
  state_ = {.stage = Stage::planned,
            .ancestor = ancestor,
            .goal = space_.envelope,
            .seconds = task_.seconds,
            .ancestor_ends = begins - std::min(settings_.ancestor_share * rest, size * useful),
            .search_ends = side_jobs + final,
            .generation_seconds = generation * std::sqrt(size)};
  seeds.resize(seed_count);
  task_.note(fmt::format("Searching for {:.0f} s, from {:.1f} times the size limit down to it.",
                         seconds_left - state_.search_ends, size));
  return true;
}

bool Descent::is_due(const Budget& budget) const {
  return state_.stage == Stage::planned && budget.seconds_left > state_.ancestor_ends && budget.evaluations_left > 2;
}

std::optional<Member> Descent::ancestor_of(const Member& seed) {
  Member ancestor{.genome = seed.genome, .origin = "ancestor", .parents = {seed.id}};
  space_.scale_to_fit(ancestor.genome, state_.ancestor);
  if (space_.fullness(ancestor.genome, {task_.limits}) <= 1) {
    cancel();
    return std::nullopt;
  }
  state_.stage = Stage::ancestor;
  allow(settings_.ancestor_size);
  return ancestor;
}

void Descent::cancel() {
  if (std::exchange(state_.stage, Stage::none) != Stage::none) allow(1);
}

void Descent::lower_the_limits(const Member& parent, const Budget& budget) {
  constexpr double kLeastPruning = 0.99;
  if (state_.stage != Stage::ancestor && state_.stage != Stage::descendants) return;
  const double seconds = budget.seconds_left;
  if (std::exchange(state_.stage, Stage::descendants) == Stage::descendants && state_.generation_began > seconds)
    state_.generation_seconds = state_.generation_began - seconds;
  state_.generation_began = seconds == kNoClock ? 0 : seconds;
  // In equal steps, over the generations that are left.
  const double by_count = static_cast<double>(budget.evaluations_left) / (settings_.pruning_brood + 1);
  const double by_time = seconds == kNoClock ? by_count : (seconds - state_.search_ends) / state_.generation_seconds;
  const double generations = std::max(1.0, std::floor(std::min(by_time, by_count)));
  const double size = space_.fullness(parent.genome, {task_.limits});
  allow(std::max(1.0, std::min(std::pow(size, 1 - 1 / generations), kLeastPruning * size)));
}

void Descent::end(Genome& winner) {
  if (state_.stage == Stage::none || state_.stage == Stage::planned) return cancel();
  state_.stage = Stage::descendants;
  allow(1);
  if (space_.fullness(winner, {task_.limits}) > 1) space_.scale_to_fit(winner, space_.envelope);
}

void Descent::restore(const State& state) {
  state_ = state;
  breeder_.limits = task_.limits.times(state.allowance);
  if (state.stage == Stage::none || !task_.has_clock() || task_.seconds == state.seconds) return;
  // A new budget is divided as the first was.
  const double factor = task_.seconds / std::exchange(state_.seconds, task_.seconds);
  state_.ancestor_ends *= factor;
  state_.search_ends *= factor;
  state_.generation_began = 0;
}

void Descent::allow(double times) {
  state_.allowance = times;
  breeder_.limits = task_.limits.times(times);
  space_.envelope = times > 1 ? Envelope{breeder_.limits} : state_.goal;
}

}  // namespace evoconv
