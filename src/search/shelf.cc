#include "search/shelf.h"

#include <xxhash.h>

#include <array>
#include <fstream>

#include "base/text.h"
#include "engine/job_json.h"

namespace evoconv {
namespace {

namespace fs = std::filesystem;

/// A file starts with one of these for the memo, and one for the job.
struct Part {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;
};
using Heading = std::array<Part, 2>;

}  // namespace

void Shelf::put(const Job& job, ByteView memo) const {
  const Bytes encoded = encode_job(job);
  const Heading heading{{{sizeof(Heading), memo.size(), XXH3_64bits(memo.data(), memo.size())},
                         {sizeof(Heading) + memo.size(), encoded.size(), XXH3_64bits(encoded.data(), encoded.size())}}};
  fs::create_directory(folder_);
  write_file(folder_ / std::to_string(job.id),
             {{reinterpret_cast<const char*>(&heading), sizeof heading}, text_of(memo), text_of(encoded)});
}

std::optional<Bytes> Shelf::part(JobId id, int place) const {
  std::ifstream file(folder_ / std::to_string(id), std::ios::binary | std::ios::ate);
  const std::streamoff size = file.tellg();
  Heading heading;
  if (!file.seekg(0).read(reinterpret_cast<char*>(&heading), sizeof heading)) return std::nullopt;
  const Part& wanted = heading.at(place);
  Bytes bytes(std::min<std::uint64_t>(wanted.size, size));
  file.seekg(static_cast<std::streamoff>(wanted.offset)).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  if (!file || XXH3_64bits(bytes.data(), bytes.size()) != wanted.checksum) return std::nullopt;
  return bytes;
}

std::optional<Bytes> Shelf::memo(JobId id) const { return part(id, 0); }

std::optional<Job> Shelf::job(JobId id) const {
  const std::optional<Bytes> bytes = part(id, 1);
  return bytes ? std::optional(decode_job(*bytes)) : std::nullopt;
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
