#pragma once

#include <functional>
#include <optional>

#include "base/bytes.h"
#include "base/files.h"
#include "engine/job.h"

namespace evoconv {

/// A folder for what a strategy needs when a job's result comes, for when too many jobs are out to hold that in memory
/// and in each snapshot. Its files are not flushed: a job whose file a power cut has damaged is lost, like any other.
class Shelf {
 public:
  explicit Shelf(Path folder) : folder_(std::move(folder)) {}

  void put(JobId id, ByteView memo) const;
  /// Nothing if the file is missing or damaged.
  [[nodiscard]] std::optional<Bytes> get(JobId id) const;

  void keep_only(const std::function<bool(JobId)>& is_wanted) const;

 private:
  Path folder_;
};

}  // namespace evoconv
