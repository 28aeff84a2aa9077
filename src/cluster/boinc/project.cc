#include "cluster/boinc/project.h"

#include <cinttypes>
#include <cstdio>

#include "base/text.h"
#include "cluster/boinc/md5.h"

namespace evoconv::boinc {
namespace {

/// BOINC's config.xml is flat, and its own parser takes no attributes on these.
std::string element(std::string_view config, const std::string& name) {
  const std::size_t start = config.find("<" + name + ">");
  if (start == std::string_view::npos) refuse("the project's config.xml has no <{}>", name);
  config.remove_prefix(start + name.size() + 2);
  return std::string(trimmed(config.substr(0, config.find('<'))));
}

}  // namespace

std::optional<WorkName> WorkName::parse(std::string_view text) {
  WorkName name;
  const int found =
      std::sscanf(std::string(text).c_str(), "evoconv_%16" SCNx64 "_%18" SCNd64 "_%16" SCNx64 "_%8" SCNx64,
                  &name.search, &name.job, &name.checksum, &name.sending);
  return found == 4 && text.starts_with(name.text()) ? std::optional(name) : std::nullopt;
}

std::string WorkName::prefix(std::uint64_t search) { return fmt::format("evoconv_{:016x}_", search); }

std::string WorkName::text() const {
  return fmt::format("{}{}_{:08x}", prefix(search), Project::entry(job, checksum), sending);
}

Project::Project(const Path& root) : root_(std::filesystem::absolute(root)) {
  if (!std::filesystem::exists(root / "config.xml"))
    refuse("{} is not a BOINC project's folder: it has no config.xml", root.string());
  const std::string config = read_file(root / "config.xml");
  download_folder_ = root_ / element(config, "download_dir");
  download_url_ = element(config, "download_url");
  fanout_ = parse_number<int>(element(config, "uldl_dir_fanout")).value_or(-1);
  if (fanout_ < 1) refuse("<uldl_dir_fanout> in the project's config.xml must be a positive number");
}

void Project::check_is_set_up() const {
  if (!std::filesystem::exists(root_ / "bin/evoconv_unsent"))
    refuse("{0} is not set up for evoconv; run `evoconv boinc init {0}`", root_.string());
}

std::string Project::bucket(const std::string& name) const {
  return fmt::format("{:x}", std::stoi(md5(bytes_of(name)).substr(1, 7), nullptr, 16) % fanout_);
}

std::string Project::download_url(const std::string& name) const {
  return fmt::format("{}/{}/{}", download_url_, bucket(name), name);
}

Path Project::folder_of(std::uint64_t search) const { return root_ / "evoconv" / fmt::format("{:016x}", search); }

std::string Project::entry(JobId job, std::uint64_t checksum) { return fmt::format("{}_{:016x}", job, checksum); }

}  // namespace evoconv::boinc
