#pragma once

#include "search/ledger.h"

namespace evoconv {

/// What the store keeps of every job: all but its weights.
struct Record {
  std::int64_t number = 0;  ///< in the order of the results, from 1
  JobId id = 0;
  std::int64_t evaluations = 0;  ///< so far
  double seconds = 0;
  double training_flops = 0;
  std::string failure{};
  // The rest is empty or zero for a job that gave no candidate.
  std::string origin{};
  std::vector<JobId> parents{};
  std::vector<JobId> population{};
  double fitness = 0;
  double loss = 0;
  double accuracy = 0;
  double balanced_accuracy = 0;
  std::int64_t weights = 0;
  std::int64_t macs = 0;
  std::int64_t nodes = 0;
  std::int64_t convolutions = 0;
  std::int64_t poolings = 0;
  bool is_over_limits = false;

  [[nodiscard]] bool has_candidate() const { return !origin.empty(); }
  /// Whether it could have become the run's model.
  [[nodiscard]] bool is_eligible() const { return has_candidate() && !is_over_limits; }
};

Record record_of(const Outcome& outcome, const SearchState& state);

std::string history_csv(std::span<const Record> history);

}  // namespace evoconv
