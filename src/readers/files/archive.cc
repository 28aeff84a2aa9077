// An archive as a Tree.
#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "readers/files/archive_reader.h"
#include "readers/files/names.h"
#include "readers/files/tree.h"

namespace evoconv {
namespace {

constexpr std::int64_t kFreeExpansion = std::int64_t{256} << 20;
constexpr std::int64_t kMostExpansion = 200;
constexpr int kMostEntries = 5'000'000;
constexpr std::size_t kLongestPath = 1024;
/// Small entries of a solid archive are kept from the first pass, up to this many bytes, which often spares a second.
constexpr std::int64_t kCacheBytes = 64 << 20;
constexpr std::int64_t kLargestCached = 1 << 20;

/// Empty if the path leaves the archive.
std::string inside_path(std::string path) {
  std::ranges::replace(path, '\\', '/');
  const Path normal = Path(path).lexically_normal();
  return normal.empty() || normal.is_absolute() || *normal.begin() == ".." ? "" : normal.string();
}

using Cursor = std::unique_ptr<ArchiveReader>;

/// Borrows the archive's reader, and leaves it for the next entry.
class EntryStream final : public ByteStream {
 public:
  EntryStream(Cursor reader, std::shared_ptr<Cursor> home, std::int64_t size)
      : reader_(std::move(reader)), home_(std::move(home)), left_(size) {}
  EntryStream(const EntryStream&) = delete;
  EntryStream& operator=(const EntryStream&) = delete;
  ~EntryStream() override {
    if (is_sound_) *home_ = std::move(reader_);
  }

  std::size_t read(std::span<char> bytes) override {
    is_sound_ = false;
    const std::size_t count = reader_->read(bytes);
    left_ -= static_cast<std::int64_t>(count);
    if (left_ < 0) refuse("is damaged: it holds more than its archive says");
    is_sound_ = true;
    return count;
  }

 private:
  Cursor reader_;
  std::shared_ptr<Cursor> home_;
  std::int64_t left_;
  bool is_sound_ = true;
};

class Archive final : public Tree {
 public:
  Archive(const Path& name, Opener open, std::int64_t size)
      : Tree(name), open_(std::move(open)), allowed_(std::max(kFreeExpansion, kMostExpansion * size)) {
    naming(name.string(), [&] { list(); });
  }

  [[nodiscard]] std::int64_t size(int file) const override { return members_[file].size; }
  [[nodiscard]] bool is_sequential() const override { return true; }

  std::unique_ptr<ByteStream> open(int file) override {
    const Member& member = members_[file];
    if (member.number < 0) refuse("leads outside its archive");
    if (const auto cached = cache_.find(member.number); cached != cache_.end()) return open_memory(cached->second);
    Cursor reader = std::move(*cursor_);
    if (!reader || reader->position() >= member.number) reader = std::make_unique<ArchiveReader>(open_());
    while (reader->position() < member.number) {
      if (!reader->next()) refuse("has gone from its archive");
    }
    return std::make_unique<EntryStream>(std::move(reader), cursor_, member.size);
  }

 private:
  struct Member {
    int number = -1;
    std::int64_t size = 0;
  };

  void list() {
    ArchiveReader reader(open_());
    std::vector<std::pair<std::string, std::string>> links;
    std::unordered_map<std::string, int> files;
    while (const auto entry = reader.next()) {
      if (reader.position() >= kMostEntries) refuse("is over the limit of {} entries", kMostEntries);
      if (entry->path.size() > kLongestPath) refuse("has a path over the limit of {} bytes", kLongestPath);
      const std::string path = inside_path(entry->path);
      if (path.empty()) refuse("has an entry whose path, '{}', leads outside it; pack it again", entry->path);
      spend(entry->size.value_or(0) + std::ssize(entry->path));
      if (std::ranges::any_of(split_text(path, "/"), is_clutter)) continue;
      if (!entry->hard_link.empty()) {
        links.emplace_back(path, inside_path(entry->hard_link));
      } else if (!entry->soft_link.empty()) {
        links.emplace_back(path, inside_path((Path(path).parent_path() / entry->soft_link).string()));
      } else if (entry->is_file) {
        const Member member{reader.position(), entry->size ? *entry->size : measure(reader)};
        if (entry->size && reader.is_solid()) keep_if_small(reader, member);
        // A later entry replaces an earlier one of its name, as it would on disk.
        const auto [known, is_new] = files.try_emplace(path, count());
        if (is_new) add(path);
        (is_new ? members_.emplace_back() : members_[known->second]) = member;
      }
    }
    for (const auto& [path, target] : links) {
      add(path);
      members_.push_back(files.contains(target) ? members_[files[target]] : Member());
    }
  }

  void spend(std::int64_t bytes) {
    if (bytes < 0 || bytes > allowed_) {
      refuse("expands past the limit of {} times its size or {} MiB; if you trust it, unpack it first", kMostExpansion,
             kFreeExpansion >> 20);
    }
    allowed_ -= bytes;
  }

  std::int64_t measure(ArchiveReader& reader) {
    std::int64_t size = 0;
    while (const std::int64_t count = std::ssize(reader.take(kLargestCached))) {
      spend(count);
      size += count;
    }
    return size;
  }

  void keep_if_small(ArchiveReader& reader, const Member& member) {
    if (member.size > kLargestCached || cached_bytes_ + member.size > kCacheBytes) return;
    cache_[member.number] = reader.take(member.size);
    cached_bytes_ += member.size;
  }

  Opener open_;
  std::int64_t allowed_;
  std::vector<Member> members_;
  std::unordered_map<int, std::string> cache_;
  std::int64_t cached_bytes_ = 0;
  std::shared_ptr<Cursor> cursor_ = std::make_shared<Cursor>();
};

}  // namespace

std::shared_ptr<Tree> open_archive(const Path& name, Opener open, std::int64_t size) {
  return std::make_shared<Archive>(name, std::move(open), size);
}

}  // namespace evoconv
