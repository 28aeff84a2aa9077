#include "readers/files/archive_reader.h"

#include <archive_entry.h>

#include <clocale>

#include "base/error.h"

namespace evoconv {
namespace {

/// libarchive gives names in the thread's locale, and drops those that it cannot spell.
class Utf8Locale {
 public:
  Utf8Locale() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    before_ = uselocale(utf8);
  }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { uselocale(before_); }

 private:
  locale_t before_;
};

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

}  // namespace

ArchiveReader::ArchiveReader(std::unique_ptr<ByteStream> packed)
    : packed_(unzipped(std::move(packed))),
      can_seek_(packed_->seek(0, SEEK_SET) == 0),
      buffer_(1 << 14),
      archive_(archive_read_new(), archive_read_free) {
  const Utf8Locale locale;
  archive* reader = archive_.get();
  for (const auto support :
       {archive_read_support_format_zip, archive_read_support_format_tar, archive_read_support_filter_xz,
        archive_read_support_filter_bzip2, archive_read_support_filter_zstd}) {
    support(reader);
  }
  archive_read_set_callback_data(reader, this);
  archive_read_set_read_callback(reader, [](archive* /*reader*/, void* data, const void** bytes) -> la_ssize_t {
    auto& self = *static_cast<ArchiveReader*>(data);
    try {
      *bytes = self.buffer_.data();
      return static_cast<la_ssize_t>(self.packed_->read(self.buffer_));
    } catch (...) {
      self.error_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  });
  if (can_seek_) {
    archive_read_set_seek_callback(reader, [](archive* /*reader*/, void* data, la_int64_t offset, int whence) {
      return la_int64_t{static_cast<ArchiveReader*>(data)->packed_->seek(offset, whence)};
    });
  }
  check(archive_read_open1(reader));
}

std::optional<ArchiveReader::Entry> ArchiveReader::next() {
  const Utf8Locale locale;
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive_.get(), &entry);
  if (status == ARCHIVE_EOF) {
    if (!can_seek_) packed_->take(1 << 20);  // on to gzip's checksum, past tar's padding
    return std::nullopt;
  }
  if (status != ARCHIVE_WARN) check(status);
  ++position_;
  if (archive_entry_is_encrypted(entry) != 0) refuse("is encrypted; unpack it first");
  return Entry{text_of(archive_entry_pathname(entry)),
               archive_entry_size_is_set(entry) != 0 ? std::optional(archive_entry_size(entry)) : std::nullopt,
               archive_entry_filetype(entry) == AE_IFREG, text_of(archive_entry_hardlink(entry)),
               text_of(archive_entry_symlink(entry))};
}

std::size_t ArchiveReader::read(std::span<char> bytes) {
  std::size_t held = 0;
  for (la_ssize_t count = 1; held < bytes.size() && count > 0; held += count) {
    check(count = archive_read_data(archive_.get(), &bytes[held], bytes.size() - held));
  }
  return held;
}

bool ArchiveReader::is_solid() const { return !can_seek_ || archive_filter_count(archive_.get()) > 1; }

void ArchiveReader::check(std::int64_t status) {
  if (error_) std::rethrow_exception(error_);
  if (status < 0) refuse("is cut short or damaged ({})", text_of(archive_error_string(archive_.get())));
}

}  // namespace evoconv
