#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "base/files.h"

namespace evoconv {

/// Bytes from somewhere. Faults are InputErrors whose text goes on from the file's name, as in "is cut short".
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Returns fewer bytes than asked only at the end.
  virtual std::size_t read(std::span<char> bytes) = 0;

  /// As fseek, but returns the new position, or -1 if the stream cannot seek.
  virtual std::int64_t seek(std::int64_t /*offset*/, int /*whence*/) { return -1; }

  /// The next bytes, `most` at most. Memory is touched only as they arrive.
  std::string take(std::size_t most);

  /// Refuses a stream that ends first. `part` says where, as in "its header".
  void read_exactly(std::span<char> bytes, std::string_view part);
};

using Opener = std::function<std::unique_ptr<ByteStream>()>;

std::unique_ptr<ByteStream> open_file(const Path& path);

/// The bytes must outlive the stream.
std::unique_ptr<ByteStream> open_memory(std::string_view bytes);

inline bool is_gzip(std::string_view head) { return head.starts_with("\x1f\x8b"); }

/// The same bytes, or what they hold if they are gzipped.
std::unique_ptr<ByteStream> unzipped(std::unique_ptr<ByteStream> stream);

template <class T>
std::span<char> as_chars(std::span<T> values) {
  return {reinterpret_cast<char*>(values.data()), values.size_bytes()};
}

}  // namespace evoconv
