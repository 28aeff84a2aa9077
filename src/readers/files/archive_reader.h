#pragma once

#include <archive.h>

#include <exception>
#include <optional>
#include <vector>

#include "readers/files/stream.h"

namespace evoconv {

/// One pass over a zip or tar archive. As a stream, it gives the current entry.
class ArchiveReader final : public ByteStream {
 public:
  struct Entry {
    std::string path;
    std::optional<std::int64_t> size;  ///< a zip that cannot be seeked in may not say
    bool is_file = false;
    std::string hard_link;  ///< from the root
    std::string soft_link;  ///< from the entry's folder
  };

  explicit ArchiveReader(std::unique_ptr<ByteStream> packed);

  std::optional<Entry> next();
  std::size_t read(std::span<char> bytes) override;

  /// The number of the current entry, or -1.
  [[nodiscard]] int position() const { return position_; }

  /// Whether passing over an entry costs as much as reading it.
  [[nodiscard]] bool is_solid() const;

 private:
  void check(std::int64_t status);

  std::unique_ptr<ByteStream> packed_;
  bool can_seek_;
  std::vector<char> buffer_;
  std::exception_ptr error_;  ///< from a callback, which must not throw through C
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  int position_ = -1;
};

}  // namespace evoconv
