#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "data/dataset.h"

namespace evoconv {

/// The split that a word such as "Training", "val" or "t10k" stands for.
std::optional<Split> split_named(std::string word);

/// Files and folders that operating systems and tools leave behind.
bool is_clutter(const Path& path);

}  // namespace evoconv
