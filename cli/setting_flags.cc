#include "setting_flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace evoconv::cli {
namespace {

struct Meaning {
  std::string value;
  std::string help;
};

const Meaning& meaning_of(const std::string& key) {
  static const std::map<std::string, Meaning> meanings = {
      {"strategy", {"NAME", "layered (the default), exact, exact-fast or convneat"}},
      {"time", {"TIME", "For the whole command, such as 90s or 10m; 5m unless a count is given"}},
      {"evaluations", {"N", "Networks to train"}},
      {"epochs", {"N", "Passes over the data"}},
      {"max_weights", {"N", "Hard limit on trained values"}},
      {"max_macs", {"N", "Hard limit on multiply-adds for one image"}},
      {"max_ram", {"SIZE", "Hard limit on the int8 C export's RAM, such as 64KiB"}},
      {"max_flash", {"SIZE", "Hard limit on its flash, such as 256KiB"}},
      {"metric", {"NAME", "accuracy, balanced or loss"}},
      {"device", {"NAME", "auto, cpu or cuda"}},
      {"threads", {"N", "By default, all that this process may use"}},
      {"workers", {"NAME", "threads, or mpi to make one search of the ranks that mpirun starts"}},
      {"seed", {"N", "Of all random choices"}},
      {"data.size", {"HxW", "That images are fitted to; by default chosen from them"}},
      {"data.crop", {"X,Y,W,H", "The part of each image to use"}},
      {"data.labels", {"WHERE", "outer or inner folder, or a column or array by name"}},
      {"data.group_by", {"WHAT", "Images that stay on one side of a split: folder, a column or a regex"}}};
  return meanings.at(key);
}

}  // namespace

void SettingFlags::add(CLI::App& command, const std::string& key) {
  std::string flag = "--" + key.substr(key.find('.') + 1);
  std::ranges::replace(flag, '_', '-');
  const auto take = [this, key, flag](const std::string& value) {
    // As a setting, zero means "no limit", which nobody means by typing it here.
    if (key != "seed" && !key.starts_with("data.") && value.starts_with('0') &&
        value.find_first_of("123456789") == std::string::npos) {
      throw InputError(fmt::format("{} must be more than zero", flag));
    }
    assign(fmt::format("{}={}", key, value));
  };
  command.add_option_function<std::string>(flag, take, meaning_of(key).help)->type_name(meaning_of(key).value);
}

void SettingFlags::add_all(CLI::App& command, const std::vector<std::string>& keys) {
  for (const std::string& key : keys) add(command, key);
  command.add_option("--config", options_.config, "Settings from a TOML file")->type_name("FILE");
  command.add_option("--set", assignments_, "One setting; `evoconv settings` lists them")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void SettingFlags::add_switch(CLI::App& command, const std::string& flag, const std::string& assignment,
                              const std::string& help) {
  command.add_flag_callback(flag, [this, assignment] { assign(assignment); }, help);
}

void SettingFlags::add_precision(CLI::App& command) {
  add_switch(command, "--int8", "precision=int8",
             "In 8-bit integers; the default for a model made under --max-ram or --max-flash");
  add_switch(command, "--float", "precision=float", "In floats; the default otherwise");
  command.get_option("--int8")->excludes("--float");
}

Options SettingFlags::options() const {
  Options all = options_;
  all.assignments.insert(all.assignments.end(), assignments_.begin(), assignments_.end());
  return all;
}

}  // namespace evoconv::cli
