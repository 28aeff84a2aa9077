#pragma once

#include "readers/files/tree.h"

namespace evoconv {

/// Calls `use` on many threads, with a place in `files` and that file's bytes. Returns, for each place, the text of the
/// InputError that reading or using it threw, if any. `progress` is called on the caller's thread.
std::vector<std::string> for_each_file(Tree& tree, std::span<const int> files, int threads,
                                       const std::function<void(int, std::string_view)>& use,
                                       const std::function<void(int)>& progress);

}  // namespace evoconv
