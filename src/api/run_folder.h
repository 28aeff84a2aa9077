#pragma once

#include "base/file_lock.h"
#include "report/report.h"

namespace evoconv {

inline constexpr const char* kBestModelFile = "best.safetensors";
inline constexpr const char* kSettingsFile = "settings.toml";
inline constexpr const char* kResultFile = "result.json";
inline constexpr const char* kStoreFile = "store.sqlite";
inline constexpr const char* kReportFile = "report.html";

/// Throws InputError if a run there would overwrite something.
void check_run_folder(const Path& folder);

/// Creates `folder`, or the first free runs/<data name>-<n> if it is empty. Two searches never get the same one.
Path create_run_folder(const Path& folder, const Path& data);

/// The last runs/<data name>-<n>, or an empty path.
Path latest_run_folder(const Path& data);

/// Whether a search made this folder, however early it then stopped.
bool is_run_folder(const Path& folder);

/// The right to write a run.
class RunLock {
 public:
  /// Throws InputError if another search has it. Clears away what a killed one half wrote.
  explicit RunLock(const Path& folder);

 private:
  FileLock lock_;
};

/// The result as it was last written, with paths that lead to where the folder is now.
Json read_result(const Path& folder);

/// Also while the run is being written.
RunView read_run(const Path& folder);

}  // namespace evoconv
