#pragma once

#include "api/judge.h"

namespace evoconv {

/// Runs a search, shows its progress, and has its results published while it runs and when it ends.
class Supervisor final : public Listener {
 public:
  using Publish = std::function<void(const SearchState&)>;

  /// All must outlive the supervisor. The clock gives the seconds that the run has had.
  Supervisor(const Dataset& data, const Settings& settings, const Observer& observer, std::function<double()> clock);

  /// Throws Error if no network could be trained. `others` hear each outcome after the front.
  SearchState run(Ledger& ledger, Front& front, const Engine& engine, Workers& workers,
                  const std::vector<Listener*>& others, Publish publish);

  void on_tick(const SearchState& state) override;

 private:
  const Dataset& data_;
  const Settings& settings_;
  const Observer& observer_;
  std::function<double()> clock_;
  const Front* front_ = nullptr;
  Publish publish_;
  std::int64_t published_results_ = -1;
  double next_publication_ = 0;
};

}  // namespace evoconv
