#pragma once

#include <vector>

#include "search/search.h"

namespace evoconv {

/// The best network at each size: none is both larger and less fit than another, and no two are of about one size.
class Front final : public Listener {
 public:
  struct Entry {
    Candidate candidate;
    Cost cost;
  };

  void add(const Candidate& candidate);
  void on_outcome(const Outcome& outcome, const SearchState& /*state*/) override {
    if (outcome.candidate && !outcome.candidate->is_over_limits) add(*outcome.candidate);
  }

  [[nodiscard]] Json save() const;
  void restore(const Json& state);

  /// Smallest first, so the last is the fittest.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace evoconv
