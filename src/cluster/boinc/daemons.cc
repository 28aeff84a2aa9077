#include "cluster/boinc/daemons.h"

#include "cluster/boinc/work_files.h"

namespace evoconv::boinc {
namespace {

namespace fs = std::filesystem;

/// Throws InputError for what is wrong with the upload, and Error for what is wrong with the server.
Job read_answer(const Project& project, const WorkName& name, const Path& upload) {
  const Path job = project.download(name.text());
  if (!fs::exists(job)) refuse("its job is gone");
  if (!fs::is_regular_file(upload)) refuse("it is missing");
  if (fs::file_size(upload) > std::min(kMostResultBytes, fs::file_size(job))) refuse("it is larger than its job");
  std::string sent;
  std::string answer;
  try {
    sent = read_file(job);
    answer = read_file(upload);
  } catch (const InputError& error) {
    fail("{}", error.what());
  }
  return read_result_file(bytes_of(sent), bytes_of(answer));
}

}  // namespace

std::optional<std::string> find_fault(const Project& project, const Path& upload) {
  const std::optional<WorkName> name = WorkName::parse(upload.filename().string());
  if (!name) return "its name is not that of a job";
  try {
    read_answer(project, *name, upload);
    return std::nullopt;
  } catch (const InputError& error) {
    return error.what();
  }
}

bool assimilate(const Project& project, std::string_view workunit, const Path& upload) {
  const std::optional<WorkName> name = WorkName::parse(workunit);
  if (!name) return false;
  const std::string entry = Project::entry(name->job, name->checksum);
  const Path place = project.inbox(name->search) / entry;
  if (fs::exists(place) || !fs::exists(project.awaited(name->search) / entry)) return false;
  std::optional<Job> trained;
  try {
    trained = read_answer(project, *name, upload);
  } catch (const InputError&) {
    trained.reset();
  }
  replace_file(place, text_of(trained ? job_file(*trained) : Bytes()));
  return true;
}

}  // namespace evoconv::boinc
