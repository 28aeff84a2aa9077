#include "base/files.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/error.h"

namespace evoconv {
namespace {

using File = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { (void)std::fclose(file); })>;

std::string system_reason() { return std::generic_category().message(errno); }

}  // namespace

std::string read_file(const Path& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) refuse("cannot read {}: {}", path.string(), error.message());
  std::string content(size, '\0');
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file || std::fread(content.data(), 1, size, file.get()) != size) {
    refuse("cannot read {}: {}", path.string(), system_reason());
  }
  return content;
}

void write_file(const Path& path, std::initializer_list<std::string_view> parts) {
  const File file(std::fopen(path.c_str(), "wb"));
  const auto write = [&](std::string_view part) {
    return part.empty() || std::fwrite(part.data(), 1, part.size(), file.get()) == part.size();
  };
  if (!file || !std::ranges::all_of(parts, write) || std::fflush(file.get()) != 0)
    fail("cannot write {}: {}", path.string(), system_reason());
}

void replace_file(const Path& path, std::string_view content) {
  const Path draft = fmt::format("{}.{}.part", path.string(), getpid());
  const File file(std::fopen(draft.c_str(), "wb"));
  if (file && std::fwrite(content.data(), 1, content.size(), file.get()) == content.size() &&
      std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0 && std::rename(draft.c_str(), path.c_str()) == 0) {
    return;
  }
  const std::string reason = system_reason();
  (void)std::remove(draft.c_str());
  fail("cannot write {}: {}", path.string(), reason);
}

}  // namespace evoconv
