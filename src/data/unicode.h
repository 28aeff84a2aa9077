#pragma once

#include <string>
#include <string_view>

namespace evoconv {

/// In Unicode's form NFC, so that an accent compares equal whether it is part of its letter or follows it, as in file
/// names from macOS. Text that is not UTF-8 stays as it is.
std::string composed(std::string_view text);

}  // namespace evoconv
