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

  void on_candidate(const Candidate& candidate) override;

  /// Smallest first, so the last is the fittest.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const Entry* best() const { return entries_.empty() ? nullptr : &entries_.back(); }

 private:
  std::vector<Entry> entries_;
};

}  // namespace evoconv
