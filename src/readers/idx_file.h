#pragma once

#include <zlib.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/files.h"

namespace evoconv {

/// One IDX array of bytes, gzipped or not. Every fault in it is an InputError that names the file.
class IdxFile {
 public:
  /// Reads the header, and refuses one that promises more than the file can hold.
  explicit IdxFile(Path path);

  [[nodiscard]] const std::vector<int>& dimensions() const { return dimensions_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] const Path& path() const { return path_; }

  /// Appends the array. Memory is touched only as data arrives, so a false header cannot exhaust it.
  void read_into(std::vector<std::uint8_t>& values);

 private:
  /// Returns the bytes read, which are fewer than asked only at the end.
  std::int64_t read(std::span<std::uint8_t> bytes);
  [[noreturn]] void refuse_short(std::int64_t held) const;

  Path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::vector<int> dimensions_;
  std::int64_t size_ = 1;
};

}  // namespace evoconv
