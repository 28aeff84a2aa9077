#include "base/duration.h"

#include <charconv>
#include <cmath>
#include <map>

namespace evoconv {

std::optional<double> parse_duration(std::string_view text) {
  const std::map<std::string_view, double> units = {{"ms", 1e-3}, {"s", 1},    {"sec", 1},  {"m", 60},
                                                    {"min", 60},  {"h", 3600}, {"d", 86400}};
  std::optional<double> seconds;
  while (!text.empty()) {
    double amount = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), amount);
    if (error != std::errc() || amount < 0 || !std::isfinite(amount)) return std::nullopt;
    text.remove_prefix(end - text.data());
    // "1h30" could mean minutes or seconds, so only a lone number may omit its unit.
    if (text.empty() && !seconds) return amount;
    if (text.starts_with(' ')) text.remove_prefix(1);
    const auto unit = units.find(text.substr(0, text.find_first_of("0123456789. ")));
    if (unit == units.end()) return std::nullopt;
    text.remove_prefix(unit->first.size());
    if (text.starts_with(' ')) text.remove_prefix(1);
    seconds = seconds.value_or(0) + amount * unit->second;
  }
  return seconds;
}

}  // namespace evoconv
