#pragma once

#include "base/files.h"
#include "data/dataset.h"

namespace evoconv {

/// Reads whatever format is at `path`, with its own splits. Images of no stated split are training images.
Dataset read_dataset(const Path& path, int threads);

}  // namespace evoconv
