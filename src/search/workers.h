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
  virtual void submit(Job job) = 0;
  /// Returns nothing if no result comes within that time.
  virtual std::optional<Result> wait(double seconds) = 0;
};

}  // namespace evoconv
