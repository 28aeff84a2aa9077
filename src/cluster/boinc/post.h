#pragma once

#include <deque>
#include <map>

#include "base/bytes.h"
#include "base/file_lock.h"
#include "cluster/boinc/project.h"

namespace evoconv::boinc {

/// A search's end of its folders in the project: the jobs that it waits for, and those that have come back.
class Post {
 public:
  /// Throws InputError if another process has the folders.
  Post(Project project, std::uint64_t search);

  /// Puts the job in the download folder and returns its workunit's name, unless it was sent before a stop.
  std::optional<std::string> send(JobId id, ByteView file);

  struct Arrival {
    JobId id = 0;
    std::optional<Job> trained{};  ///< nothing if it is lost
  };
  /// Gives each job once, and only those that are awaited.
  std::optional<Arrival> receive();

  /// False if it was not awaited.
  bool forget(JobId id);
  /// With `leave_folders`, the assimilator goes on collecting them.
  std::vector<JobId> forget_all(bool leave_folders);

  [[nodiscard]] int awaited() const { return static_cast<int>(awaited_.size()); }

 private:
  [[nodiscard]] bool is_awaited(const std::string& entry) const;

  Project project_;
  std::uint64_t search_;
  FileLock lock_;
  std::uint64_t sending_;
  std::map<JobId, std::uint64_t> awaited_;  ///< with the checksum of each
  std::deque<std::string> arrivals_;
  bool is_swept_ = false;
  bool is_left_ = false;  ///< to a later search
};

}  // namespace evoconv::boinc
