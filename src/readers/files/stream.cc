#include "readers/files/stream.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <vector>

#include "base/error.h"

namespace evoconv {
namespace {

constexpr std::size_t kChunk = 1 << 16;

class FileStream final : public ByteStream {
 public:
  explicit FileStream(const Path& path) : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) { check(file_); }
  FileStream(const FileStream&) = delete;
  FileStream& operator=(const FileStream&) = delete;
  ~FileStream() override { ::close(file_); }

  std::size_t read(std::span<char> bytes) override {
    std::size_t held = 0;
    for (ssize_t count = 1; held < bytes.size() && count > 0; held += count) {
      check(count = ::read(file_, &bytes[held], bytes.size() - held));
    }
    return held;
  }

  std::int64_t seek(std::int64_t offset, int whence) override { return lseek(file_, offset, whence); }

 private:
  static void check(ssize_t result) {
    if (result < 0) refuse("cannot be read: {}", std::generic_category().message(errno));
  }

  int file_;
};

class MemoryStream final : public ByteStream {
 public:
  explicit MemoryStream(std::string_view bytes) : rest_(bytes) {}

  std::size_t read(std::span<char> bytes) override {
    const std::size_t count = rest_.copy(bytes.data(), bytes.size());
    rest_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view rest_;
};

/// Gives back the bytes that were taken to see what a stream is.
class PeekedStream final : public ByteStream {
 public:
  PeekedStream(std::string head, std::unique_ptr<ByteStream> rest) : head_(std::move(head)), rest_(std::move(rest)) {}

  std::size_t read(std::span<char> bytes) override {
    const std::size_t count = head_.copy(bytes.data(), bytes.size());
    head_.erase(0, count);
    return count + rest_->read(bytes.subspan(count));
  }

 private:
  std::string head_;
  std::unique_ptr<ByteStream> rest_;
};

/// On zlib, since libarchive does not check gzip's checksum.
class GzipStream final : public ByteStream {
 public:
  explicit GzipStream(std::unique_ptr<ByteStream> packed) : packed_(std::move(packed)), buffer_(kChunk) {
    constexpr int kGzipOnly = 16;
    if (inflateInit2(&state_, MAX_WBITS + kGzipOnly) != Z_OK) throw std::bad_alloc();
  }
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;
  ~GzipStream() override { inflateEnd(&state_); }

  std::size_t read(std::span<char> bytes) override {
    std::size_t held = 0;
    while (held < bytes.size()) {
      if (state_.avail_in == 0) {
        state_.avail_in = packed_->read(as_chars(std::span(buffer_)));
        state_.next_in = buffer_.data();
      }
      // Members may follow each other, and padding may follow the last.
      if (is_between_members_ && (state_.avail_in == 0 || *state_.next_in == 0)) break;
      if (state_.avail_in == 0) refuse("is cut short inside its gzip data; fetch or copy it again");
      const uInt room = std::min<std::size_t>(bytes.size() - held, 1U << 30U);
      state_.next_out = reinterpret_cast<Bytef*>(&bytes[held]);
      state_.avail_out = room;
      const int status = inflate(&state_, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END) refuse("is damaged and cannot be unpacked; fetch or copy it again");
      held += room - state_.avail_out;
      is_between_members_ = status == Z_STREAM_END;
      if (is_between_members_) inflateReset(&state_);
    }
    return held;
  }

 private:
  std::unique_ptr<ByteStream> packed_;
  std::vector<Bytef> buffer_;
  z_stream state_{};
  bool is_between_members_ = false;
};

}  // namespace

std::string ByteStream::take(std::size_t most) {
  constexpr std::size_t kFirstChunk = 1 << 12;
  std::string bytes;
  while (bytes.size() < most) {
    const std::size_t held = bytes.size();
    const std::size_t wanted = std::min(most - held, std::clamp(held, kFirstChunk, 16 * kChunk));
    bytes.resize(held + wanted);
    bytes.resize(held + read(std::span(bytes).subspan(held)));
    if (bytes.size() < held + wanted) break;
  }
  return bytes;
}

void ByteStream::read_exactly(std::span<char> bytes, std::string_view part) {
  if (read(bytes) < bytes.size()) refuse("is cut short inside {}; fetch or copy it again", part);
}

std::unique_ptr<ByteStream> open_file(const Path& path) { return std::make_unique<FileStream>(path); }

std::unique_ptr<ByteStream> open_memory(std::string_view bytes) { return std::make_unique<MemoryStream>(bytes); }

std::unique_ptr<ByteStream> unzipped(std::unique_ptr<ByteStream> stream) {
  std::string head = stream->take(2);
  const bool is_packed = is_gzip(head);
  if (stream->seek(0, SEEK_SET) != 0) stream = std::make_unique<PeekedStream>(std::move(head), std::move(stream));
  if (is_packed) return std::make_unique<GzipStream>(std::move(stream));
  return stream;
}

}  // namespace evoconv
