#pragma once

#include <functional>
#include <optional>

#include "base/bytes.h"
#include "base/files.h"
#include "engine/job.h"

namespace evoconv {

/// A folder for jobs that are out, when there are too many to hold in memory and in each snapshot. Its files are not
/// flushed: a job whose file a power cut has damaged is lost, which a search takes in its stride.
class Shelf {
 public:
  explicit Shelf(Path folder) : folder_(std::move(folder)) {}

  /// `memo` is what the strategy needs when the result comes.
  void put(const Job& job, ByteView memo) const;
  /// Both give nothing if the file is missing or damaged.
  [[nodiscard]] std::optional<Job> job(JobId id) const;
  [[nodiscard]] std::optional<Bytes> memo(JobId id) const;

  void keep_only(const std::function<bool(JobId)>& is_wanted) const;

 private:
  [[nodiscard]] std::optional<Bytes> part(JobId id, int place) const;

  Path folder_;
};

}  // namespace evoconv
