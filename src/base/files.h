#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace evoconv {

using Path = std::filesystem::path;

/// Throws InputError, with the system's reason, if the file cannot be read.
std::string read_file(const Path& path);

/// Readers see the old content or the new, never a part.
void replace_file(const Path& path, std::string_view content);

}  // namespace evoconv
