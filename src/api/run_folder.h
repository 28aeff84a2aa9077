#pragma once

#include "base/files.h"

namespace evoconv {

inline constexpr const char* kBestModelFile = "best.safetensors";
inline constexpr const char* kSettingsFile = "settings.toml";
inline constexpr const char* kResultFile = "result.json";

/// Throws InputError if a run there would overwrite something.
void check_run_folder(const Path& folder);

/// Creates `folder`, or the first free runs/<data name>-<n> if it is empty. Two searches never get the same one.
Path create_run_folder(const Path& folder, const Path& data);

}  // namespace evoconv
