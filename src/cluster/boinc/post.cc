#include "cluster/boinc/post.h"

#include <algorithm>
#include <random>

#include "base/text.h"
#include "cluster/boinc/work_files.h"

namespace evoconv::boinc {
namespace {

namespace fs = std::filesystem;

Path made(const Path& folder) {
  fs::create_directories(folder);
  return folder;
}

/// Without those that are still being written.
std::deque<std::string> entries_in(const Path& folder) {
  std::deque<std::string> entries;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (!file.path().has_extension()) entries.push_back(file.path().filename().string());
  }
  return entries;
}

JobId job_of(std::string_view entry) { return parse_number<JobId>(entry.substr(0, entry.find('_'))).value_or(-1); }

}  // namespace

Post::Post(Project project, std::uint64_t search)
    : project_(std::move(project)),
      search_(search),
      marks_(made(project_.awaited(search))),
      inbox_(made(project_.inbox(search))),
      lock_(project_.folder_of(search) / "lock"),
      sending_(std::random_device()()) {
  if (!lock_.is_held()) refuse("a copy of this run is already at work in {}", project_.root().string());
  for (const std::string& entry : entries_in(marks_)) {
    if (fs::is_empty(marks_ / entry)) {
      fs::remove(marks_ / entry);
    } else {
      unclaimed_[job_of(entry)] = entry;
    }
  }
}

std::optional<std::string> Post::send(JobId id, Bytes file) {
  const WorkName name{search_, id, seal_of(file), sending_};
  const std::string entry = Project::entry(id, name.checksum);
  if (reclaim(id) && awaited_[id] == entry) return std::nullopt;
  forget(id);
  writes_.start([download = project_.download(name.text()), content = std::move(file)] {
    fs::create_directory(download.parent_path());
    write_file(download, {text_of(content)});
  });
  write_file(marks_ / entry, {});
  awaited_[id] = entry;
  return name.text();
}

void Post::confirm(JobId id) const {
  if (awaits(id)) fs::resize_file(marks_ / awaited_.at(id), 1);
}

bool Post::reclaim(JobId id) { return awaited_.insert(unclaimed_.extract(id)).inserted; }

std::optional<Post::Arrival> Post::receive() {
  if (is_left_) return std::nullopt;
  while (!unclaimed_.empty()) erase(unclaimed_, unclaimed_.begin()->first);
  if (arrivals_.empty()) arrivals_ = entries_in(inbox_);
  while (!arrivals_.empty()) {
    const std::string entry = std::move(arrivals_.front());
    arrivals_.pop_front();
    if (const auto job = awaited_.find(job_of(entry)); job != awaited_.end() && job->second == entry) {
      Arrival arrival{job->first, read_file(inbox_ / entry)};
      forget(arrival.id);
      return arrival;
    }
    fs::remove(inbox_ / entry);
  }
  return std::nullopt;
}

bool Post::erase(Entries& entries, JobId id) const {
  const auto job = entries.extract(id);
  if (job.empty()) return false;
  fs::remove(marks_ / job.mapped());
  fs::remove(inbox_ / job.mapped());
  return true;
}

bool Post::forget(JobId id) { return erase(awaited_, id); }

std::vector<JobId> Post::forget_all(bool leave_folders) {
  std::vector<JobId> ids(awaited_.size());
  std::ranges::transform(awaited_, ids.begin(), [](const auto& entry) { return entry.first; });
  if (!leave_folders) std::ranges::for_each(ids, [this](JobId id) { forget(id); });
  awaited_.clear();
  arrivals_.clear();
  is_left_ = is_left_ || leave_folders;
  return ids;
}

}  // namespace evoconv::boinc
