#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace evoconv {

/// ASCII letters only.
std::string lower_case(std::string_view text);

std::string_view trimmed(std::string_view text);

/// The non-empty pieces between any of the separators.
std::vector<std::string_view> split_text(std::string_view text, std::string_view separators);

/// Nothing unless the whole text is the number.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// Orders runs of digits by their value, so that frame9 comes before frame10.
bool natural_less(std::string_view first, std::string_view second);

}  // namespace evoconv
