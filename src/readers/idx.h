#pragma once

#include <optional>

#include "base/files.h"
#include "data/dataset.h"

namespace evoconv {

/// Reads a folder of MNIST-style image and label files, or one image file with its labels beside it. Returns nothing
/// if there are none.
std::optional<Dataset> read_idx(const Path& path);

}  // namespace evoconv
