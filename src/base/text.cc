#include "base/text.h"

#include <algorithm>

#include "evoconv/csv.h"

namespace evoconv {

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char letter) { return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> split_text(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) pieces.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

bool natural_less(std::string_view first, std::string_view second) {
  const std::size_t at = std::ranges::mismatch(first, second).in1 - first.begin();
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const auto digits = [&](std::string_view text) {
    std::size_t end = at;
    while (end < text.size() && is_digit(text[end])) ++end;
    return end - at;
  };
  const bool is_in_number = (at > 0 && is_digit(first[at - 1])) || (digits(first) > 0 && digits(second) > 0);
  if (is_in_number && digits(first) != digits(second)) return digits(first) < digits(second);
  return first.substr(at) < second.substr(at);
}

std::string csv_field(std::string_view text) {
  // This runs for every row of a table, and find_first_of would call memchr for every letter.
  const auto holds = [&](char letter) { return text.find(letter) != std::string_view::npos; };
  const bool is_formula = text.substr(0, 1).find_first_of("=+-@\t\r") == 0 && !parse_number<std::int64_t>(text);
  if (!is_formula && !holds(',') && !holds('"') && !holds('\r') && !holds('\n')) return std::string(text);
  std::string quoted = is_formula ? "\"'" : "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace evoconv
