#include "api/run_folder.h"

#include "base/error.h"
#include "base/text.h"
#include "search/store.h"

namespace evoconv {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLockFile = ".lock";

/// Making a folder is atomic, so of several searches only one makes this.
bool claim(const Path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  const bool is_ours = !error && fs::create_directory(folder / "front", error);
  if (error) refuse("cannot create the run folder {}: {}; choose another with --out", folder.string(), error.message());
  return is_ours;
}

[[noreturn]] void refuse_taken(const Path& folder) {
  refuse("{} already exists, and a run is never overwritten; choose another --out, or add --resume", folder.string());
}

std::string name_of_folder(const Path& path) {
  return (fs::absolute(path) / "").lexically_normal().parent_path().filename().string();
}

std::string run_prefix(const Path& data) {
  const Path name = data.empty() ? "arrays" : Path(name_of_folder(data)).stem();
  return (name.extension() == ".tar" ? name.stem() : name).string() + "-";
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
  for (int number = 1;; ++number) {
    Path numbered = Path("runs") / (run_prefix(data) + std::to_string(number));
    if (!fs::exists(numbered) && claim(numbered)) return numbered;
  }
}

Path latest_run_folder(const Path& data) {
  const std::string prefix = run_prefix(data);
  int last = 0;
  std::error_code none;
  for (const fs::directory_entry& entry : fs::directory_iterator("runs", none)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with(prefix)) last = std::max(last, parse_number<int>(name.substr(prefix.size())).value_or(0));
  }
  return last > 0 ? Path("runs") / (prefix + std::to_string(last)) : Path();
}

bool is_run_folder(const Path& folder) {
  if (folder.empty() || !fs::is_directory(folder)) return false;
  if (fs::exists(folder / kStoreFile) || (fs::exists(folder / kResultFile) && fs::exists(folder / kBestModelFile)))
    return true;
  const auto entries = std::distance(fs::directory_iterator(folder), {});
  return fs::is_directory(folder / "front") && fs::is_empty(folder / "front") &&
         (entries == 1 || fs::exists(folder / kLockFile));
}

RunLock::RunLock(const Path& folder) : lock_(folder / kLockFile) {
  if (!lock_.is_held())
    refuse("another search is running in {}; wait for it, or choose another --out", folder.string());
  std::error_code ignored;
  fs::create_directory(folder / "front", ignored);
  for (const Path& place : {folder, folder / "front"}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(place, ignored)) {
      if (entry.path().extension() == ".part") fs::remove(entry.path(), ignored);
    }
  }
}

Json read_result(const Path& folder) {
  if (!is_run_folder(folder)) refuse("{} is not a run's folder", folder.string());
  const Json progress = fs::exists(folder / kStoreFile) ? Store(folder / kStoreFile).value("progress") : Json();
  if (!fs::exists(folder / kResultFile))
    refuse("{} has no model yet; if its search has stopped, `evoconv resume` goes on", folder.string());
  try {
    Json result = Json::parse(read_file(folder / kResultFile));
    result["model"] = (folder / kBestModelFile).string();
    if (result.contains("report")) result["report"] = (folder / kReportFile).string();
    for (Json& entry : result.at("front"))
      entry["model"] = (folder / "front" / Path(entry.at("model")).filename()).string();
    if (result.at("stopped_by") == "running" && !progress.is_null()) {
      for (const char* field : {"evaluations", "seconds"}) result[field] = progress.at(field);
    }
    return result;
  } catch (const Json::exception& error) {
    refuse("{} is damaged ({}); `evoconv resume` writes it again", (folder / kResultFile).string(), error.what());
  }
}

RunView read_run(const Path& folder) {
  RunView run{name_of_folder(folder), read_result(folder), load_model(folder / kBestModelFile),
              read_file(folder / kSettingsFile)};
  if (!fs::exists(folder / kStoreFile)) return run;
  const Store store(folder / kStoreFile);
  run.about = store.value("about");
  run.showcase = store.value("showcase");
  run.history = store.history();
  return run;
}

}  // namespace evoconv
