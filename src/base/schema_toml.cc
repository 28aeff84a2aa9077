// The TOML side of Schema: reading files and assignments, and printing.
#include <toml++/toml.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "base/error.h"
#include "base/schema.h"
#include "base/text.h"

namespace evoconv {
namespace {

std::string_view table_of(std::string_view key) {
  const auto dot = key.rfind('.');
  return dot == std::string_view::npos ? std::string_view() : key.substr(0, dot);
}

std::optional<Schema::Value> value_of(const toml::node& node) {
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* whole = node.as_integer()) return whole->get();
  if (const auto* real = node.as_floating_point()) return real->get();
  if (const auto* text = node.as_string()) return text->get();
  return std::nullopt;
}

/// On a command line, text needs no quotes.
std::optional<Schema::Value> parse_value(std::string_view text) {
  try {
    return value_of(toml::parse(fmt::format("value = {}", text)).at("value"));
  } catch (const toml::parse_error&) {
    return std::string(text);
  }
}

void apply(const Schema::Setting& setting, const std::optional<Schema::Value>& value, std::string_view typed) {
  if (!value || !setting.set(*value)) refuse("setting '{}' must be {}, not {}", setting.key, setting.expected, typed);
}

std::string spelled(auto value) { return fmt::format("{}", value); }

std::string spelled(const std::string& text) {
  std::ostringstream quoted;
  quoted << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return quoted.str();
}

void for_each_leaf(const toml::table& table, const std::string& prefix,
                   const std::function<void(const std::string&, const toml::node&)>& visit) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (const auto* inner = node.as_table()) {
      for_each_leaf(*inner, key + ".", visit);
    } else {
      visit(key, node);
    }
  }
}

toml::table parse_table(std::string_view text, const std::string& name) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    refuse("{}, line {}: {}. A settings file is TOML in UTF-8; `evoconv settings` prints one", name,
           error.source().begin.line, error.description());
  }
}

}  // namespace

void Schema::assign(std::string_view assignment) {
  const auto equals = assignment.find('=');
  if (equals == std::string_view::npos) refuse("'{}' has no value; write it as key=value", assignment);
  const std::string_view text = trimmed(assignment.substr(equals + 1));
  const Setting& setting = find(trimmed(assignment.substr(0, equals)));
  const bool is_bare_text = std::holds_alternative<std::string>(setting.get()) && !text.starts_with('"');
  apply(setting, is_bare_text ? Value(std::string(text)) : parse_value(text), fmt::format("'{}'", text));
}

void Schema::load(const Path& file) { load_text(read_file(file), file.string()); }

void Schema::load_text(std::string_view text, const std::string& name) {
  for_each_leaf(parse_table(text, name), "", [&](const std::string& key, const toml::node& node) {
    try {
      std::ostringstream typed;
      typed << (node.is_string() ? "the quoted text " : "") << toml::node_view(node);
      apply(find(key), value_of(node), typed.str());
    } catch (const InputError& error) {
      refuse("{}, line {}: {}", name, node.source().begin.line, error.what());
    }
  });
}

std::vector<Schema::Setting> Schema::settings() const {
  std::vector<Setting> sorted = settings_;
  std::ranges::stable_sort(sorted, {}, [](const Setting& setting) { return table_of(setting.key); });
  return sorted;
}

std::map<std::string, std::string> toml_values(std::string_view text) {
  std::map<std::string, std::string> values;
  for_each_leaf(parse_table(text, "a run's settings"), "", [&](const std::string& key, const toml::node& node) {
    values[key] = std::visit([](const auto& held) { return fmt::format("{}", held); }, value_of(node).value_or(""));
  });
  return values;
}

std::string to_toml(const std::vector<Schema::Setting>& settings) {
  std::string text;
  std::string_view table;
  for (const Schema::Setting& setting : settings) {
    if (table_of(setting.key) != table) {
      table = table_of(setting.key);
      text += fmt::format("\n[{}]\n", table);
    }
    text += fmt::format("# {}\n{} = {}\n", setting.help, setting.key.substr(setting.key.rfind('.') + 1),
                        std::visit([](const auto& value) { return spelled(value); }, setting.get()));
  }
  return text;
}

}  // namespace evoconv
