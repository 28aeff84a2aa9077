#pragma once

#include <functional>
#include <memory>

namespace evoconv {

/// The threads that this process may use, given its affinity mask and its cgroup's CPU quota.
int available_threads();

/// A fixed share of the machine's threads.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// Calls `task` for 0 to count - 1, balancing uneven tasks. The first exception is rethrown.
  void balance(int count, const std::function<void(int)>& task);

  /// The same for even tasks. A task tends to run on the same thread in each call, so its data stays in cache.
  void spread(int count, const std::function<void(int)>& task);

 private:
  struct Arena;
  std::unique_ptr<Arena> arena_;
};

/// Work that spare threads do while the caller goes on.
class Errands {
 public:
  Errands();
  /// Waits, and drops any exception.
  ~Errands();
  Errands(const Errands&) = delete;
  Errands& operator=(const Errands&) = delete;

  void start(std::function<void()> task);
  /// Helps until all are done. The first exception is rethrown.
  void finish();

 private:
  struct Group;
  std::unique_ptr<Group> group_;
};

}  // namespace evoconv
