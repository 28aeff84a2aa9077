#include "boinc_commands.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "evoconv/boinc.h"

namespace evoconv::cli {
namespace {

namespace fs = std::filesystem;

/// As script_validator reads them.
enum Verdict : std::uint8_t { valid = 0, invalid = 1, try_later = 3 };

struct Arguments {
  fs::path project;
  fs::path worker;
  fs::path upload;
  std::string workunit;
};

void init(const Arguments& arguments) {
  const fs::path program = fs::read_symlink("/proc/self/exe");
  const fs::path worker = arguments.worker.empty() ? program.parent_path() / "boinc" : arguments.worker;
  for (const fs::path& file : boinc_init(arguments.project, program, worker)) fmt::print("Wrote {}\n", file.string());
  fmt::print(
      "\nNext, in the project's folder:\n"
      "  copy evoconv/project_app.xml into <boinc> in project.xml\n"
      "  copy evoconv/config_daemons.xml into <daemons> in config.xml\n"
      "  bin/xadd && bin/update_versions && bin/stop && bin/start\n"
      "  evoconv boinc generate . DATA --out RUN --strategy exact --evaluations N\n");
}

Verdict validate(const Arguments& arguments) {
  try {
    const std::optional<std::string> fault = boinc_validate(arguments.project, arguments.upload);
    if (fault) fmt::print(stderr, "evoconv: {} is not valid: {}\n", arguments.upload.string(), *fault);
    return fault ? invalid : valid;
  } catch (const std::exception& error) {
    fmt::print(stderr, "evoconv: {}\n", error.what());
    return try_later;
  }
}

}  // namespace

void add_boinc_commands(CLI::App& boinc, int& status) {
  const auto arguments = std::make_shared<Arguments>();
  const auto add = [&](const std::string& name, const std::string& help) {
    CLI::App* command = boinc.add_subcommand(name, help);
    command->add_option("PROJECT", arguments->project, "A BOINC project's folder")->required();
    return command;
  };

  CLI::App* command = add("init", "Write the templates, the scripts and the worker into a project");
  command->add_option("--worker", arguments->worker, "The folder of evoconv_worker; by default boinc/ beside evoconv")
      ->type_name("FOLDER");
  command->callback([arguments] { init(*arguments); });

  command = add("validate", "For script_validator: exit 0 if a result is valid, 1 if not, 3 if it cannot tell");
  command->add_option("FILE", arguments->upload, "As the volunteer uploaded it")->required();
  command->callback([arguments, &status] { status = validate(*arguments); });

  command = add("assimilate", "For script_assimilator: hand a result, or its loss, to its search");
  command->add_option("WORKUNIT", arguments->workunit, "Its name")->required();
  command->add_option("FILE", arguments->upload, "The valid result, if there is one");
  command->callback([arguments] {
    if (!boinc_assimilate(arguments->project, arguments->workunit, arguments->upload))
      fmt::print(stderr, "evoconv: no search waits for {}\n", arguments->workunit);
  });
}

}  // namespace evoconv::cli
