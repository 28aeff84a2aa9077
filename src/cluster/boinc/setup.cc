#include "cluster/boinc/setup.h"

#include <sys/utsname.h>

#include "base/error.h"
#include "base/text.h"
#include "embedded/config_daemons.xml.h"
#include "embedded/evoconv_assimilate.h"
#include "embedded/evoconv_in.h"
#include "embedded/evoconv_out.h"
#include "embedded/evoconv_unsent.h"
#include "embedded/evoconv_validate.h"
#include "embedded/project_app.xml.h"

namespace evoconv::boinc {
namespace {

namespace fs = std::filesystem;

std::string platform() {
  utsname system{};
  uname(&system);
  const std::string_view machine = system.machine;
  return fmt::format("{}-{}-linux-gnu", machine, machine == "x86_64" ? "pc" : "unknown");
}

/// BOINC's versions have two parts, the second of two digits, and a file's name must never get other content.
Path stage_worker(const Project& project, const Path& worker, const std::string& version) {
  const std::vector<std::string_view> parts = split_text(version, ".");
  const int major = 100 * std::stoi(std::string(parts.at(0))) + std::stoi(std::string(parts.at(1)));
  Path folder = project.root() / "apps/evoconv" / fmt::format("{}.{:0>2}", major, parts.at(2)) / platform();
  if (fs::exists(folder / "version.xml")) return folder;
  fs::create_directories(folder);
  std::string files;
  const auto stage = [&](const Path& file, std::string_view role) {
    const std::string name = fmt::format("{}_{}_{}", file.filename().string(), version, platform());
    fs::copy_file(file, folder / name, fs::copy_options::overwrite_existing);
    files += fmt::format("  <file><physical_name>{}</physical_name>{}</file>\n", name, role);
  };
  stage(worker / "evoconv_worker", "<main_program/>");
  // The client puts the slot's folder on the library path.
  for (const Path& library : fs::directory_iterator(worker / "lib"))
    stage(library, fmt::format("<logical_name>{}</logical_name><copy_file/>", library.filename().string()));
  replace_file(folder / "version.xml", fmt::format("<version>\n{}</version>\n", files));
  return folder;
}

}  // namespace

std::vector<Path> set_up(const Project& project, const Path& program, const Path& worker, const std::string& version) {
  if (!fs::exists(worker / "evoconv_worker"))
    refuse(
        "{} has no evoconv_worker; build evoconv where BOINC's API is installed, and name its build/boinc with "
        "--worker",
        worker.string());
  std::vector<Path> written;
  const auto write = [&](const Path& name, const char* text) {
    const Path& file = written.emplace_back(project.root() / name);
    fs::create_directories(file.parent_path());
    replace_file(file, text);
    if (name.parent_path() == "bin")
      fs::permissions(file, fs::perms::owner_exec | fs::perms::group_exec, fs::perm_options::add);
  };
  write("templates/evoconv_in", embedded::kEvoconvIn);
  write("templates/evoconv_out", embedded::kEvoconvOut);
  write("bin/evoconv_validate", embedded::kEvoconvValidate);
  write("bin/evoconv_assimilate", embedded::kEvoconvAssimilate);
  write("bin/evoconv_unsent", embedded::kEvoconvUnsent);
  write("evoconv/project_app.xml", embedded::kProjectAppXml);
  write("evoconv/config_daemons.xml", embedded::kConfigDaemonsXml);

  const Path& link = written.emplace_back(project.root() / "bin/evoconv");
  if (fs::is_symlink(link)) fs::remove(link);
  if (!fs::exists(link)) fs::create_symlink(fs::absolute(program), link);
  written.push_back(stage_worker(project, worker, version));
  return written;
}

}  // namespace evoconv::boinc
