#pragma once

#include "base/files.h"

namespace evoconv {

/// The system takes it back when the process ends, however it does. Where files cannot be locked, it counts as held.
class FileLock {
 public:
  /// Creates the file if need be, and does not wait.
  explicit FileLock(const Path& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// False if another process has it.
  [[nodiscard]] bool is_held() const { return is_held_; }

 private:
  int file_;
  bool is_held_ = false;
};

}  // namespace evoconv
