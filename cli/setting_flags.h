#pragma once

#include <CLI/App.hpp>

#include "evoconv/evoconv.h"

namespace evoconv::cli {

/// The flags that are short ways to write --set, and what the user has said through them.
class SettingFlags {
 public:
  /// The flag that has the name of that setting.
  void add(CLI::App& command, const std::string& key);
  /// Those flags, and --config and --set.
  void add_all(CLI::App& command, const std::vector<std::string>& keys);
  void add_switch(CLI::App& command, const std::string& flag, const std::string& assignment, const std::string& help);
  void add_precision(CLI::App& command);

  /// As a flag would.
  void assign(std::string assignment) { options_.assignments.push_back(std::move(assignment)); }
  /// --set wins over the flags.
  [[nodiscard]] Options options() const;

 private:
  Options options_;
  std::vector<std::string> assignments_;
};

}  // namespace evoconv::cli
