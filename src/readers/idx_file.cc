#include "readers/idx_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <limits>
#include <system_error>

#include "base/error.h"

namespace evoconv {
namespace {

constexpr std::uint8_t kUnsignedByte = 0x08;
constexpr int kMostDimensions = 4;
constexpr std::int64_t kChunk = 1 << 20;
/// Deflate cannot shrink data further than this.
constexpr double kBestCompression = 1032;

}  // namespace

IdxFile::IdxFile(Path path) : path_(std::move(path)), file_(gzopen(path_.c_str(), "rb"), gzclose) {
  if (!file_) refuse("cannot read {}: {}", path_.string(), std::generic_category().message(errno));
  gzbuffer(file_.get(), kChunk / 4);
  const auto next_word = [&] {
    std::array<std::uint8_t, 4> word{};
    if (read(word) < std::ssize(word))
      refuse("{} is cut short inside its header; fetch or copy it again", path_.string());
    return word;
  };
  const auto magic = next_word();
  if (magic[0] != 0 || magic[1] != 0 || magic[2] != kUnsignedByte || magic[3] == 0 || magic[3] > kMostDimensions) {
    refuse(
        "{} is not an IDX file of bytes: its magic number is 0x{:02x}, not 0x00000801 (labels) or 0x00000803 (images)",
        path_.string(), fmt::join(magic, ""));
  }
  double promised = 1;
  std::vector<std::uint32_t> sides;
  for (int i = 0; i < magic[3]; ++i) {
    std::uint32_t side = 0;
    for (const std::uint8_t byte : next_word()) side = side << 8U | byte;
    promised *= sides.emplace_back(side);
  }
  if (promised == 0) refuse("{} is empty: its header gives the size {}", path_.string(), fmt::join(sides, "x"));
  const auto file_size = static_cast<double>(std::filesystem::file_size(path_));
  if (promised > file_size * (gzdirect(file_.get()) != 0 ? 1 : kBestCompression) ||
      std::ranges::max(sides) > std::numeric_limits<int>::max()) {
    refuse(
        "{} is cut short or damaged: its header promises {} values, more than a file of {:.0f} bytes holds; fetch or "
        "copy it again",
        path_.string(), fmt::join(sides, "x"), file_size);
  }
  dimensions_.assign(sides.begin(), sides.end());
  size_ = static_cast<std::int64_t>(promised);
}

std::int64_t IdxFile::read(std::span<std::uint8_t> bytes) {
  const int count = gzread(file_.get(), bytes.data(), static_cast<unsigned>(bytes.size()));
  int code = Z_OK;
  gzerror(file_.get(), &code);
  if (count < 0 || code != Z_OK) {
    refuse("{} {}; fetch or copy it again", path_.string(),
           code == Z_BUF_ERROR ? "is cut short inside its gzip data" : "is damaged and cannot be unpacked");
  }
  return count;
}

void IdxFile::refuse_short(std::int64_t held) const {
  refuse("{} is cut short: its header promises {} values and it holds {}; fetch or copy it again", path_.string(),
         size_, held);
}

void IdxFile::read_into(std::vector<std::uint8_t>& values) {
  for (std::int64_t held = 0; held < size_;) {
    const std::int64_t wanted = std::min(kChunk, size_ - held);
    values.resize(values.size() + wanted);
    const std::int64_t count = read(std::span(values).last(wanted));
    held += count;
    if (count < wanted) refuse_short(held);
  }
  std::array<std::uint8_t, 1> extra{};  // reading to the end also checks gzip's checksum
  if (read(extra) > 0)
    refuse("{} is damaged: it holds more than the {} values that its header promises", path_.string(), size_);
}

}  // namespace evoconv
