// A BOINC project's folder, and the places in it through which searches and BOINC's daemons talk.
#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "engine/job.h"

namespace evoconv::boinc {

/// A workunit's name, which is also that of its job file and the start of its results' names.
struct WorkName {
  std::uint64_t search = 0;
  JobId job = 0;
  std::uint64_t checksum = 0;  ///< of the job file, since a search that was killed may give an id to another job
  std::uint64_t sending = 0;   ///< BOINC takes no name twice, and a job may be sent again

  /// From the start of the text; nothing if that is no such name.
  static std::optional<WorkName> parse(std::string_view text);
  /// What all names of a search start with.
  static std::string prefix(std::uint64_t search);
  [[nodiscard]] std::string text() const;
};

class Project {
 public:
  /// Throws InputError if the folder holds no BOINC project.
  explicit Project(const Path& root);

  /// Throws InputError unless `set_up` has been here.
  void check_is_set_up() const;

  [[nodiscard]] const Path& root() const { return root_; }
  /// Where BOINC looks for an input file of this name, and the address at which it serves it.
  [[nodiscard]] Path download(const std::string& name) const { return download_folder_ / bucket(name) / name; }
  [[nodiscard]] std::string download_url(const std::string& name) const;

  [[nodiscard]] Path folder_of(std::uint64_t search) const;
  /// A file for each job that the search waits for, which is empty until the scheduler has the job.
  [[nodiscard]] Path awaited(std::uint64_t search) const { return folder_of(search) / "awaited"; }
  /// Each job that has come back: a job file with the trained weights, or an empty file if it is lost.
  [[nodiscard]] Path inbox(std::uint64_t search) const { return folder_of(search) / "inbox"; }
  /// A job's name in both.
  static std::string entry(JobId job, std::uint64_t checksum);

 private:
  [[nodiscard]] std::string bucket(const std::string& name) const;

  Path root_;
  Path download_folder_;
  std::string download_url_;
  int fanout_ = 0;
};

}  // namespace evoconv::boinc
