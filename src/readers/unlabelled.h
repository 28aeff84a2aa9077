#pragma once

#include "base/files.h"
#include "data/dataset.h"
#include "readers/options.h"

namespace evoconv {

struct UnlabelledBatch {
  Images images{};  ///< whose labels are all 0
  std::vector<std::string> names{};
  std::vector<SkippedFile> skipped{};
};

/// Reads image files, folders, archives, .npy files and tables of pixel rows, in order and a bounded batch at a time.
void for_each_batch(const std::vector<Path>& paths, const Preparer& preparer, const ReadOptions& options,
                    const std::function<void(const UnlabelledBatch&)>& use);

}  // namespace evoconv
