#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/files.h"
#include "base/named_enum.h"

namespace evoconv {

/// Both ends are allowed.
struct Bounds {
  double low = 0;
  double high = std::numeric_limits<std::int32_t>::max();
};

inline constexpr Bounds kFraction{0, 1};
inline constexpr Bounds kAtLeastOne{.low = 1};
inline constexpr Bounds kAnyCount{0, 0x1p62};

/// Binds dotted keys to the fields of settings structs, which must outlive it. Each setting is declared once, here,
/// and so gains parsing, checking, help and printing.
class Schema {
 public:
  using Value = std::variant<bool, std::int64_t, double, std::string>;

  struct Setting {
    std::string key;
    std::string help;
    std::string expected;
    std::function<Value()> get;
    std::function<bool(const Value&)> set;  ///< false if the value is not what is expected
  };

  void add(std::string key, bool& field, std::string help);
  void add(std::string key, int& field, Bounds bounds, std::string help);
  void add(std::string key, std::int64_t& field, Bounds bounds, std::string help);
  void add(std::string key, double& field, Bounds bounds, std::string help);
  void add(std::string key, std::string& field, std::string help);
  void add_bytes(std::string key, std::int64_t& bytes, std::string help);
  void add_duration(std::string key, double& seconds, std::string help);

  template <NamedEnum E>
  void add(std::string key, E& field, std::string help) {
    const auto names = names_of(field);
    add_choice(
        std::move(key), {names.begin(), names.end()}, [&field] { return std::string(name_of(field)); },
        [&field](int index) { field = static_cast<E>(index); }, std::move(help));
  }

  /// Applies "key=value".
  void assign(std::string_view assignment);
  /// Applies every key of a TOML file.
  void load(const Path& file);

  /// The same for TOML text, which errors call `name`.
  void load_text(std::string_view text, const std::string& name);

  /// Top-level keys come first, then the others by table.
  [[nodiscard]] std::vector<Setting> settings() const;

 private:
  void add_choice(std::string key, const std::vector<std::string>& names, std::function<std::string()> get,
                  std::function<void(int)> set, std::string help);
  [[nodiscard]] const Setting& find(std::string_view key) const;

  std::vector<Setting> settings_;
};

/// Each dotted key of valid TOML, with its value as text.
std::map<std::string, std::string> toml_values(std::string_view text);

/// Commented TOML that `Schema::load` reads back.
std::string to_toml(const std::vector<Schema::Setting>& settings);

}  // namespace evoconv
