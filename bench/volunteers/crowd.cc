#include "crowd.h"

#include <chrono>
#include <cmath>

#include "cluster/boinc/daemons.h"
#include "cluster/boinc/work_files.h"

namespace evoconv::boinc {
namespace {

constexpr double kLoss = 0.2;
constexpr double kForgery = 0.02;
constexpr double kRepeat = 0.02;
/// One volunteer in twenty is over three times as fast as the median, or as slow.
constexpr double kSpread = 0.56;

Bytes answer(ByteView sent, float first_weight) {
  Weights weights = read_job_file(sent).network.weights;
  weights.values()[0] += first_weight;
  return result_file(sent, weights.values());
}

Bytes forgery(ByteView sent, Random& random) {
  Bytes bytes = answer(sent, 1);
  switch (random.below(6)) {
    case 0:
      bytes.resize(random.below(std::ssize(bytes)));
      return bytes;
    case 1:
      for (std::uint8_t& byte : bytes) byte = random.below(256);
      return bytes;
    case 2:
      return answer(sent, std::nanf(""));
    case 3:
      return answer(sent, 0);
    case 4:
      return result_file(sent.first(100), read_job_file(sent).network.weights.values());
    default:
      return result_file(sent, std::array{1.0F, 2.0F});
  }
}

}  // namespace

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

Crowd::Crowd(Project project, int volunteers, double turnaround, Tally& tally)
    : project_(std::move(project)), tally_(tally) {
  constexpr int kThreads = 2;  // one may be waiting for the disk
  std::filesystem::create_directories(project_.root() / "upload");
  Random random(0);
  for (int i = 0; i < volunteers; ++i) {
    seconds_.push_back(turnaround * std::exp(kSpread * random.normal()));
    idle_.push_back(i);
  }
  for (int i = 0; i < kThreads; ++i) threads_.emplace_back([this, i](const std::stop_token& stop) { run(stop, i); });
}

void Crowd::enqueue(const Workunits& work) {
  const std::scoped_lock lock(mutex_);
  queue_.insert(queue_.end(), work.names.begin(), work.names.end());
}

int Crowd::unsent() {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(queue_.size());
}

std::optional<Crowd::Task> Crowd::next_due() {
  const std::scoped_lock lock(mutex_);
  for (; !queue_.empty() && !idle_.empty(); queue_.pop_front(), idle_.pop_front()) {
    tasks_.push({now() + seconds_[idle_.front()], idle_.front(), std::move(queue_.front())});
    ++tally_.fetched;
  }
  tally_.at_work = static_cast<int>(tasks_.size());
  if (tasks_.empty() || tasks_.top().end > now()) return std::nullopt;
  Task task = tasks_.top();
  tasks_.pop();
  idle_.push_back(task.volunteer);
  return task;
}

void Crowd::run(const std::stop_token& stop, int thread) {
  Random random(thread + 1);
  while (!stop.stop_requested()) {
    if (const std::optional<Task> task = next_due()) {
      finish(task->name, random);
      std::filesystem::remove(project_.download(task->name));
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
}

void Crowd::finish(const std::string& name, Random& random) {
  if (random.chance(kLoss)) {
    ++tally_.vanished;
    // Of the other half the search never hears.
    if (random.chance(0.5)) assimilate(project_, name, {});
    return;
  }
  const std::string sent = read_file(project_.download(name));
  const Path upload = project_.root() / "upload" / (name + "_0_r1_0");
  if (random.chance(kForgery)) {
    write_file(upload, {text_of(forgery(bytes_of(sent), random))});
    ++tally_.forged;
    tally_.forged_and_passed += find_fault(project_, upload) ? 0 : 1;
    assimilate(project_, name, upload);  // as if there were no validator
  } else {
    write_file(upload, {text_of(answer(bytes_of(sent), 0.01F))});
    ++(assimilate(project_, name, upload) ? tally_.honest : tally_.late);
    if (random.chance(kRepeat)) {
      ++tally_.repeated;
      assimilate(project_, name, upload);
    }
  }
  std::filesystem::remove(upload);
}

}  // namespace evoconv::boinc
