#pragma once

#include <deque>
#include <map>

#include "base/bytes.h"
#include "base/file_lock.h"
#include "base/parallel.h"
#include "cluster/boinc/project.h"

namespace evoconv::boinc {

/// A search's end of its folders in the project: the jobs that it waits for, and those that have come back.
class Post {
 public:
  /// Throws InputError if another process has the folders.
  Post(Project project, std::uint64_t search);

  /// Puts the job in the download folder and returns its workunit's name, unless it was sent before a stop.
  std::optional<std::string> send(JobId id, Bytes file);
  /// Waits until the files of all jobs that were sent are written.
  void flush() { writes_.finish(); }
  /// Notes that the scheduler has the job. Without that, a resumed search sends it again.
  void confirm(JobId id) const;
  /// Awaits a job again, if it was sent before a stop. Those that are not named before the first `receive` are dropped.
  bool reclaim(JobId id);

  struct Arrival {
    JobId id = 0;
    std::string file{};  ///< as in the inbox
  };
  /// Gives each job once, and only those that are awaited.
  std::optional<Arrival> receive();

  /// False if it was not awaited.
  bool forget(JobId id);
  /// With `leave_folders`, the assimilator goes on collecting them.
  std::vector<JobId> forget_all(bool leave_folders);

  [[nodiscard]] bool awaits(JobId id) const { return awaited_.contains(id); }
  /// At least so many have come back and wait.
  [[nodiscard]] int backlog() const { return static_cast<int>(arrivals_.size()); }
  [[nodiscard]] int awaited() const { return static_cast<int>(awaited_.size()); }

 private:
  using Entries = std::map<JobId, std::string>;

  bool erase(Entries& entries, JobId id) const;

  Project project_;
  std::uint64_t search_;
  Path marks_;
  Path inbox_;
  FileLock lock_;
  std::uint64_t sending_;
  Entries awaited_;
  Entries unclaimed_;  ///< from before a stop
  std::deque<std::string> arrivals_;
  bool is_left_ = false;  ///< to a later search
  Errands writes_;
};

}  // namespace evoconv::boinc
