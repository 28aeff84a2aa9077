#pragma once

#include <optional>
#include <string_view>

namespace evoconv {

/// Seconds in "90", "90s", "1.5m", "1h30m" or "2d".
std::optional<double> parse_duration(std::string_view text);

}  // namespace evoconv
