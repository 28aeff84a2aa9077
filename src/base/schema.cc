#include "base/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "base/duration.h"
#include "base/error.h"
#include "base/text.h"

namespace evoconv {
namespace {

using Value = Schema::Value;

std::optional<double> as_number(const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

template <class T>
Schema::Setting number_setting(std::string key, T& field, Bounds bounds, std::string help) {
  constexpr bool kWhole = std::is_integral_v<T>;
  std::string expected = fmt::format("{} from {}", kWhole ? "a whole number" : "a number", bounds.low);
  expected += bounds.high < kAnyCount.high ? fmt::format(" to {}", bounds.high) : " up";
  const auto get = [&field] { return Value(std::conditional_t<kWhole, std::int64_t, double>{field}); };
  const auto set = [&field, bounds](const Value& value) {
    const auto number = as_number(value);
    if (!number || std::isnan(*number) || *number < bounds.low || *number > bounds.high) return false;
    if (kWhole && *number != std::floor(*number)) return false;
    const auto* whole = std::get_if<std::int64_t>(&value);
    field = whole != nullptr ? static_cast<T>(*whole) : static_cast<T>(*number);
    return true;
  };
  return {std::move(key), std::move(help), std::move(expected), get, set};
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

/// A key typed without its table is nearly right.
std::size_t typing_distance(std::string_view typed, std::string_view key) {
  return std::min(edit_distance(typed, key), 1 + edit_distance(typed, key.substr(key.rfind('.') + 1)));
}

}  // namespace

void Schema::add(std::string key, bool& field, std::string help) {
  const auto set = [&field](const Value& value) {
    const auto* flag = std::get_if<bool>(&value);
    if (flag != nullptr) field = *flag;
    return flag != nullptr;
  };
  settings_.push_back({std::move(key), std::move(help), "true or false", [&field] { return Value(field); }, set});
}

void Schema::add(std::string key, int& field, Bounds bounds, std::string help) {
  settings_.push_back(number_setting(std::move(key), field, bounds, std::move(help)));
}

void Schema::add(std::string key, std::int64_t& field, Bounds bounds, std::string help) {
  settings_.push_back(number_setting(std::move(key), field, bounds, std::move(help)));
}

void Schema::add(std::string key, double& field, Bounds bounds, std::string help) {
  settings_.push_back(number_setting(std::move(key), field, bounds, std::move(help)));
}

void Schema::add(std::string key, std::string& field, std::string help) {
  const auto set = [&field](const Value& value) {
    field = std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
    return true;
  };
  settings_.push_back({std::move(key), std::move(help), "text", [&field] { return Value(field); }, set});
}

void Schema::add_bytes(std::string key, std::int64_t& bytes, std::string help) {
  Setting setting = number_setting(std::move(key), bytes, kAnyCount, std::move(help));
  setting.expected = "a size such as 50000, 64KiB, 256kB or 1MiB";
  setting.set = [set_number = setting.set](const Value& value) {
    const auto* text = std::get_if<std::string>(&value);
    if (text == nullptr) return set_number(value);
    // Chip makers' K and KB are 1024, so only the SI spelling is 1000.
    const std::map<std::string_view, double> units{{"B", 1},      {"kB", 1e3},    {"K", 0x1p10},
                                                   {"k", 0x1p10}, {"KB", 0x1p10}, {"KiB", 0x1p10},
                                                   {"M", 0x1p20}, {"MB", 0x1p20}, {"MiB", 0x1p20}};
    const std::size_t cut = std::min(text->find_first_not_of("0123456789."), text->size());
    const auto number = parse_number<double>(std::string_view(*text).substr(0, cut));
    const auto unit = units.find(trimmed(std::string_view(*text).substr(cut)));
    return number && unit != units.end() && set_number(std::floor(*number * unit->second));
  };
  settings_.push_back(std::move(setting));
}

void Schema::add_duration(std::string key, double& seconds, std::string help) {
  Setting setting = number_setting(std::move(key), seconds, Bounds(), std::move(help));
  setting.expected = "a duration such as 90s, 10m or 1h30m";
  setting.set = [set_number = setting.set](const Value& value) {
    const auto* text = std::get_if<std::string>(&value);
    const auto parsed = text != nullptr ? parse_duration(*text) : as_number(value);
    return parsed && set_number(*parsed);
  };
  settings_.push_back(std::move(setting));
}

void Schema::add_choice(std::string key, const std::vector<std::string>& names, std::function<std::string()> get,
                        std::function<void(int)> set, std::string help) {
  const std::string expected = fmt::format("one of {}", fmt::join(names, ", "));
  const auto set_name = [names, set = std::move(set)](const Value& value) {
    const auto found = std::ranges::find_if(names, [&](const std::string& name) { return Value(name) == value; });
    if (found != names.end()) set(static_cast<int>(found - names.begin()));
    return found != names.end();
  };
  help += fmt::format(" ({})", fmt::join(names, " | "));
  settings_.push_back(
      {std::move(key), std::move(help), expected, [get = std::move(get)] { return Value(get()); }, set_name});
}

const Schema::Setting& Schema::find(std::string_view key) const {
  if (const auto known = std::ranges::find(settings_, key, &Setting::key); known != settings_.end()) return *known;
  const auto nearest =
      std::ranges::min_element(settings_, {}, [&](const Setting& known) { return typing_distance(key, known.key); });
  refuse("unknown setting '{}'; did you mean '{}'? `evoconv settings` lists them all", key, nearest->key);
}

}  // namespace evoconv
