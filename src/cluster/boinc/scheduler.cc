#include "cluster/boinc/scheduler.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "cluster/boinc/md5.h"
#include "cluster/boinc/work_files.h"

extern char** environ;

namespace evoconv::boinc {
namespace {

namespace fs = std::filesystem;

class ProjectScheduler final : public Scheduler {
 public:
  ProjectScheduler(Project project, std::uint64_t search, const Dataset& data, double deadline)
      : project_(std::move(project)), search_(search), deadline_(deadline) {
    const Bytes images = images_file(data);
    const std::string sum = md5(images);
    const std::string name = "evoconv_images_" + sum;
    fs::create_directories(project_.folder_of(search_));
    fs::create_directories(project_.download(name).parent_path());
    if (!fs::exists(project_.download(name))) replace_file(project_.download(name), text_of(images));
    // Named with its size and sum, the file is not read again for each job.
    images_argument_ = fmt::format("--remote_file {} {} {}", project_.download_url(name), images.size(), sum);
    images_bytes_ = static_cast<double>(images.size());
  }

  void enqueue(const Workunits& work) override {
    constexpr double kProgramBytes = 200e6;
    // BOINC reckons in scalar operations, of which the engine does several at once on any processor.
    constexpr double kVectorGain = 4;
    constexpr double kLeastFlops = 1e10;
    constexpr double kPatience = 100;
    std::string lines;
    for (const std::string& name : work.names) lines += fmt::format("--wu_name {0} {0} {1}\n", name, images_argument_);
    const auto number = [](double value) { return fmt::format("{:.0f}", value); };
    run({"bin/create_work", "--appname", "evoconv", "--stdin", "--delay_bound", number(deadline_), "--rsc_fpops_est",
         number(std::max(kLeastFlops, work.flops / static_cast<double>(work.names.size()) / kVectorGain)),
         "--rsc_fpops_bound", number(kPatience * std::max(kLeastFlops, work.most_flops)), "--rsc_memory_bound",
         number(kProgramBytes + 2 * images_bytes_ + work.most_bytes), "--rsc_disk_bound",
         number(kProgramBytes + images_bytes_ + work.most_bytes)},
        lines);
  }

  int unsent() override {
    const std::string output = run({"bin/evoconv_unsent", WorkName::prefix(search_)}, "");
    const std::vector<std::string_view> lines = split_text(output, "\n");
    const std::optional<int> count = lines.empty() ? std::nullopt : parse_number<int>(trimmed(lines.back()));
    if (!count) fail("the project's bin/evoconv_unsent gave no count: {}", trimmed(output));
    return *count;
  }

 private:
  /// In the project's folder, and in a process group of its own, so that Ctrl-C does not cut it short.
  std::string run(std::vector<std::string> arguments, std::string_view input) {
    const Path input_file = project_.folder_of(search_) / "input";
    const Path output_file = project_.folder_of(search_) / "output";
    write_file(input_file, {input});
    std::vector<char*> words(arguments.size() + 1);
    std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, project_.root().c_str());
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input_file.c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t child = 0;
    const int error = posix_spawn(&child, words[0], &actions, &attributes, words.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) fail("cannot run the project's {}: {}", arguments[0], std::generic_category().message(error));

    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    std::string output = read_file(output_file);
    if (status != 0) fail("the project's {} failed: {}", arguments[0], trimmed(output));
    return output;
  }

  Project project_;
  std::uint64_t search_;
  double deadline_;
  std::string images_argument_;
  double images_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Scheduler> project_scheduler(const Project& project, std::uint64_t search, const Dataset& data,
                                             double deadline) {
  return std::make_unique<ProjectScheduler>(project, search, data, deadline);
}

}  // namespace evoconv::boinc
