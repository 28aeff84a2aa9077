#pragma once

#include <optional>

#include "base/files.h"
#include "data/dataset.h"

namespace evoconv {

/// Reads CLASS/... or SPLIT/CLASS/... images of one size. Files that do not decode are listed as skipped. Returns
/// nothing if no folder holds a file.
std::optional<Dataset> read_class_folders(const Path& root, int threads);

}  // namespace evoconv
