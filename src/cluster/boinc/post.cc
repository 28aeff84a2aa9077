#include "cluster/boinc/post.h"

#include <algorithm>
#include <random>

#include "base/text.h"
#include "cluster/boinc/work_files.h"

namespace evoconv::boinc {
namespace {

namespace fs = std::filesystem;

Path lock_file(const Project& project, std::uint64_t search) {
  fs::create_directories(project.awaited(search));
  fs::create_directories(project.inbox(search));
  return project.folder_of(search) / "lock";
}

JobId job_of(std::string_view entry) { return parse_number<JobId>(entry.substr(0, entry.find('_'))).value_or(-1); }

}  // namespace

Post::Post(Project project, std::uint64_t search)
    : project_(std::move(project)),
      search_(search),
      lock_(lock_file(project_, search)),
      sending_(std::random_device()()) {
  if (!lock_.is_held()) refuse("a copy of this run is already at work in {}", project_.root().string());
}

std::optional<std::string> Post::send(JobId id, ByteView file) {
  const WorkName name{search_, id, checksum(file), sending_};
  awaited_[id] = name.checksum;
  const Path mark = project_.awaited(search_) / Project::entry(id, name.checksum);
  if (fs::exists(mark)) return std::nullopt;
  const Path download = project_.download(name.text());
  fs::create_directory(download.parent_path());
  write_file(download, {text_of(file)});
  write_file(mark, {});
  return name.text();
}

bool Post::is_awaited(const std::string& entry) const {
  const auto found = awaited_.find(job_of(entry));
  return found != awaited_.end() && Project::entry(found->first, found->second) == entry;
}

std::optional<Post::Arrival> Post::receive() {
  if (is_left_) return std::nullopt;
  // By now a resumed search has named all that it still waits for.
  if (!std::exchange(is_swept_, true)) {
    for (const fs::directory_entry& mark : fs::directory_iterator(project_.awaited(search_))) {
      if (!is_awaited(mark.path().filename().string())) fs::remove(mark.path());
    }
  }
  if (arrivals_.empty()) {
    for (const fs::directory_entry& file : fs::directory_iterator(project_.inbox(search_))) {
      if (!file.path().has_extension()) arrivals_.push_back(file.path().filename().string());
    }
  }
  for (; !arrivals_.empty(); arrivals_.pop_front()) {
    const Path file = project_.inbox(search_) / arrivals_.front();
    if (!is_awaited(arrivals_.front())) {
      fs::remove(file);
      continue;
    }
    Arrival arrival{job_of(arrivals_.front())};
    try {
      if (const std::string bytes = read_file(file); !bytes.empty()) arrival.trained = read_job_file(bytes_of(bytes));
    } catch (const InputError&) {
      arrival.trained.reset();
    }
    forget(arrival.id);
    arrivals_.pop_front();
    return arrival;
  }
  return std::nullopt;
}

bool Post::forget(JobId id) {
  const auto job = awaited_.extract(id);
  if (job.empty()) return false;
  const std::string entry = Project::entry(id, job.mapped());
  fs::remove(project_.awaited(search_) / entry);
  fs::remove(project_.inbox(search_) / entry);
  return true;
}

std::vector<JobId> Post::forget_all(bool leave_folders) {
  std::vector<JobId> ids(awaited_.size());
  std::ranges::transform(awaited_, ids.begin(), [](const auto& entry) { return entry.first; });
  if (!leave_folders) std::ranges::for_each(ids, [this](JobId id) { forget(id); });
  awaited_.clear();
  is_left_ = is_left_ || leave_folders;
  return ids;
}

}  // namespace evoconv::boinc
