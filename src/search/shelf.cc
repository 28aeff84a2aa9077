#include "search/shelf.h"

#include <xxhash.h>

#include "base/text.h"

namespace evoconv {
namespace {

namespace fs = std::filesystem;

Bytes checksum(ByteView bytes) { return to_bytes(XXH3_64bits(bytes.data(), bytes.size())); }

}  // namespace

void Shelf::put(JobId id, ByteView memo) const {
  fs::create_directory(folder_);
  write_file(folder_ / std::to_string(id), {text_of(memo), text_of(checksum(memo))});
}

std::optional<Bytes> Shelf::get(JobId id) const {
  const Path file = folder_ / std::to_string(id);
  if (!fs::exists(file)) return std::nullopt;
  const std::string content = read_file(file);
  const ByteView memo = bytes_of(content).first(content.size() - std::min(content.size(), sizeof(XXH64_hash_t)));
  if (!content.ends_with(text_of(checksum(memo)))) return std::nullopt;
  return Bytes(memo.begin(), memo.end());
}

void Shelf::keep_only(const std::function<bool(JobId)>& is_wanted) const {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, ignored)) {
    const auto id = parse_number<JobId>(entry.path().filename().string());
    if (id && !is_wanted(*id)) fs::remove(entry.path(), ignored);
  }
  fs::remove(folder_, ignored);  // if it is empty
}

}  // namespace evoconv
