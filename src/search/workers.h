#pragma once

#include <optional>

#include "engine/job.h"

namespace evoconv {

/// Somewhere to run jobs. Results may come in any order, twice, or never.
class Workers {
 public:
  virtual ~Workers() = default;

  /// How many threads' worth of jobs can run at once.
  [[nodiscard]] virtual int threads() const = 0;
  /// The most that one job can use.
  [[nodiscard]] virtual int threads_of_a_job() const { return threads(); }

  virtual void submit(Job job) = 0;
  /// For a job that the search cannot go on without, or that measures the machine which will train the winner.
  virtual void submit_urgent(Job job) { submit(std::move(job)); }
  /// Whether they still have a job from an earlier search on this run, whose result they will then give.
  virtual bool reclaim(JobId /*id*/) { return false; }
  /// Returns nothing if no result comes within that time.
  virtual std::optional<Result> wait(double seconds) = 0;

  /// The jobs that are known never to come back, each named once.
  virtual std::vector<JobId> take_lost() { return {}; }
  /// Counts as lost the jobs that a stop token cannot cut short. If they `may_resume`, they are left to run, and a
  /// later search that submits or reclaims them gets their results.
  virtual void abandon(bool /*may_resume*/) {}
};

}  // namespace evoconv
