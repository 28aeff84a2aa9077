#include "api/run_folder.h"

#include "base/error.h"

namespace evoconv {
namespace {

namespace fs = std::filesystem;

/// Making a folder is atomic, so of several searches only one makes this.
bool claim(const Path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  const bool is_ours = !error && fs::create_directory(folder / "front", error);
  if (error) refuse("cannot create the run folder {}: {}; choose another with --out", folder.string(), error.message());
  return is_ours;
}

[[noreturn]] void refuse_taken(const Path& folder) {
  refuse("{} already exists, and a run is never overwritten; choose another --out", folder.string());
}

}  // namespace

void check_run_folder(const Path& folder) {
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) refuse_taken(folder);
}

Path create_run_folder(const Path& folder, const Path& data) {
  if (!folder.empty()) {
    if (!claim(folder)) refuse_taken(folder);
    return folder;
  }
  const std::string name = (fs::absolute(data) / "").lexically_normal().parent_path().stem().string();
  for (int number = 1;; ++number) {
    Path numbered = Path("runs") / fmt::format("{}-{}", name, number);
    if (!fs::exists(numbered) && claim(numbered)) return numbered;
  }
}

}  // namespace evoconv
