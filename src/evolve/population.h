#pragma once

#include <limits>
#include <string>
#include <vector>

#include "engine/job.h"
#include "evolve/genome.h"

namespace evoconv {

/// The fitness of a genome that has not been evaluated, or whose training failed. It is finite so that JSON holds it.
inline constexpr double kUnfit = std::numeric_limits<double>::max();

struct Member {
  JobId id = 0;
  Genome genome{};
  Weights weights{};  ///< those of disabled genes too, for when they are enabled again
  double fitness = kUnfit;
  std::string origin{};  ///< the operators that made it, joined by "+"
  std::vector<JobId> parents{};
  std::vector<double> hyperparameters{};  ///< that it was trained with, if they evolve
};

struct OperatorCount {
  std::int64_t generated = 0;
  std::int64_t inserted = 0;
};
using OperatorCounts = std::map<std::string, OperatorCount>;

/// Adds one to that count of each operator in `origin`.
void count_child(OperatorCounts& counts, std::string_view origin, std::int64_t OperatorCount::* count);

/// The fittest genomes so far, no two of the same structure, fittest first.
class Population {
 public:
  explicit Population(int capacity) : capacity_(capacity) {}

  /// A member with a known structure competes with its twin, any other with the least fit. Returns whether it stays.
  bool insert(Member member);

  /// False if no member of that fitness could stay, whatever its structure.
  [[nodiscard]] bool has_room_for(double fitness) const { return !is_full() || fitness < members_.back().fitness; }
  [[nodiscard]] bool is_full() const { return std::ssize(members_) >= capacity_; }
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

  /// Of the members that have been evaluated.
  [[nodiscard]] std::vector<JobId> ids() const;

 private:
  int capacity_;
  std::vector<Member> members_;
  std::vector<std::optional<Genome>> structures_;  ///< of each member
};

}  // namespace evoconv
