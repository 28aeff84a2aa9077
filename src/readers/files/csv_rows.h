#pragma once

#include <functional>

#include "readers/files/stream.h"

namespace evoconv {

inline constexpr std::string_view kDelimiters = ",;\t|";

/// Calls `visit` with the trimmed cells of each row that is not blank, less any blank ones at its end. The text is
/// UTF-8, with or without a byte order mark.
void for_each_row(ByteStream& text, char delimiter, const std::function<void(std::span<const std::string>)>& visit);

}  // namespace evoconv
