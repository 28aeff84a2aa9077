#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace evoconv {

using Path = std::filesystem::path;

/// Throws InputError, with the system's reason, if the file cannot be read.
std::string read_file(const Path& path);

/// The parts one after the other. Quick, but a crash may leave the file half written.
void write_file(const Path& path, std::initializer_list<std::string_view> parts);

/// Readers see the old content or the new, never a part.
void replace_file(const Path& path, std::string_view content);

}  // namespace evoconv
