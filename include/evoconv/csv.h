#pragma once

#include <string>
#include <string_view>

namespace evoconv {

/// Text as one CSV field: quoted where needed, and never a formula to a spreadsheet.
std::string csv_field(std::string_view text);

}  // namespace evoconv
