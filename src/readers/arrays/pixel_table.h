#pragma once

#include "readers/arrays/array_source.h"

namespace evoconv {

/// A CSV file with a row of grey pixels for each image, and perhaps a label before or after them. Nothing if it is
/// another kind of table.
std::optional<ArraySource> open_pixel_table(Tree& tree, int file, const DataSettings& settings,
                                            bool needs_labels = false);

}  // namespace evoconv
