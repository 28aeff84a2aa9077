#pragma once

#include "readers/arrays/array.h"

namespace evoconv {

inline constexpr std::size_t kNpyHead = 6;

bool is_npy(std::string_view head);

/// Reads the header of a .npy file. The tree must outlive the array.
Array open_npy(Tree& tree, int file);

}  // namespace evoconv
