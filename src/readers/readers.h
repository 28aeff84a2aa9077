#pragma once

#include "base/files.h"
#include "data/dataset.h"
#include "readers/files/tree.h"
#include "readers/options.h"

namespace evoconv {

/// Reads whatever is at `path`, or the published data set of that name, with its own splits. Images of no stated split
/// are training images.
Dataset read_dataset(const Path& path, const ReadOptions& options);

/// The files of a folder or an archive. Null for any other file.
std::shared_ptr<Tree> open_tree(const Path& path);

}  // namespace evoconv
