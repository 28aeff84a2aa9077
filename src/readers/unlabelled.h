#pragma once

#include "base/files.h"
#include "data/dataset.h"
#include "readers/arrays/array_source.h"

namespace evoconv {

struct UnlabelledBatch {
  Images images{};  ///< whose labels are all 0
  std::vector<std::string> names{};
  std::vector<SkippedFile> skipped{};
};

/// Reads image files, folders, archives, .npy files and tables of pixel rows, in order and a bounded batch at a time.
void for_each_batch(const std::vector<Path>& paths, const Preparer& preparer, const ReadOptions& options,
                    const std::function<void(const UnlabelledBatch&)>& use);

/// The same for one array.
void for_each_batch(const ArraySource& source, const Preparer& preparer, const ReadOptions& options,
                    const std::function<void(const UnlabelledBatch&)>& use);

}  // namespace evoconv
