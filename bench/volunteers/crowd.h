#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <queue>
#include <thread>

#include "base/random.h"
#include "cluster/boinc/scheduler.h"

namespace evoconv::boinc {

/// Stands for BOINC's scheduler, its daemons and the volunteers. The files and the checks on them are the real ones,
/// but nobody trains: a result is the job's weights, nudged.
class Crowd final : public Scheduler {
 public:
  struct Tally {
    std::atomic<int> at_work = 0;
    std::atomic<int> fetched = 0;
    std::atomic<int> honest = 0;
    std::atomic<int> vanished = 0;
    std::atomic<int> forged = 0;
    std::atomic<int> forged_and_passed = 0;
    std::atomic<int> late = 0;
    std::atomic<int> repeated = 0;
  };

  /// A volunteer of the median speed takes `turnaround` seconds for a job. The tally must outlive the crowd.
  Crowd(Project project, int volunteers, double turnaround, Tally& tally);

  void enqueue(const Workunits& work) override;
  int unsent() override;

 private:
  struct Task {
    double end = 0;
    int volunteer = 0;
    std::string name;
    bool operator<(const Task& other) const { return end > other.end; }
  };

  void run(const std::stop_token& stop, int thread);
  /// Hands work to idle volunteers, and takes a task whose time has come.
  std::optional<Task> next_due();
  void finish(const std::string& name, Random& random);

  Project project_;
  Tally& tally_;
  std::vector<double> seconds_;  ///< by volunteer
  std::mutex mutex_;
  std::deque<std::string> queue_;
  std::deque<int> idle_;
  std::priority_queue<Task> tasks_;
  std::vector<std::jthread> threads_;
};

double now();

}  // namespace evoconv::boinc
