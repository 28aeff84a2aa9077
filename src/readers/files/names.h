// What the names of files, folders and columns say.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/dataset.h"

namespace evoconv {

/// The split that a word such as "Training", "val" or "t10k" stands for.
std::optional<Split> split_named(std::string_view word);

/// The last split that a path mentions, as "data/x_test.npy" does.
std::optional<Split> split_in(std::string_view path);

/// The runs of letters and digits, in lower case.
std::vector<std::string> words_in(std::string_view name);

/// Whether a column or an array of that name holds labels.
bool names_labels(std::string_view name);

/// Whether a column of that name only numbers the rows.
bool names_row_numbers(std::string_view name);

/// Files and folders that operating systems and tools leave behind.
bool is_clutter(std::string_view name);

std::string_view file_name(std::string_view path);

/// In lower case, without the dot, and not counting a last ".gz".
std::string extension_of(std::string_view path);

/// Also those of image formats that cannot be read, so that such files are reported.
bool has_image_extension(std::string_view path);

}  // namespace evoconv
