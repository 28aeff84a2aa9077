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
  std::string origin{};
  std::vector<JobId> parents{};
};

/// The fittest genomes so far, no two of the same structure, fittest first.
class Population {
 public:
  explicit Population(int capacity) : capacity_(capacity) {}

  /// A member with a known structure competes with its twin, any other with the least fit. Returns whether it stays.
  bool insert(Member member);

  [[nodiscard]] bool is_full() const { return std::ssize(members_) >= capacity_; }
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

 private:
  int capacity_;
  std::vector<Member> members_;
  std::vector<std::optional<Genome>> structures_;  ///< of each member
};

}  // namespace evoconv
