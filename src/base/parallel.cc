#include "base/parallel.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <fstream>

#include "base/arithmetic.h"

namespace evoconv {

int available_threads() {
  const int allowed = tbb::info::default_concurrency();
  int quota = 0;
  int period = 0;
  const bool capped = static_cast<bool>(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period);
  return capped ? std::clamp(divide_up(quota, period), 1, allowed) : allowed;
}

struct ThreadPool::Arena {
  tbb::task_arena arena;
};

ThreadPool::ThreadPool(int threads) {
  // TBB prints a warning when asked for more threads than there are cores.
  threads = std::min(threads, tbb::info::default_concurrency());
  if (threads > 1) arena_ = std::make_unique<Arena>(Arena{tbb::task_arena(threads)});
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::balance(int count, const std::function<void(int)>& task) {
  std::atomic<int> next = 0;
  spread(arena_ ? std::min(count, arena_->arena.max_concurrency()) : 1, [&](int /*thread*/) {
    for (int i = next++; i < count; i = next++) task(i);
  });
}

void ThreadPool::spread(int count, const std::function<void(int)>& task) {
  if (arena_ && count > 1) {
    arena_->arena.execute([&] { tbb::parallel_for(0, count, task, tbb::static_partitioner()); });
  } else {
    for (int i = 0; i < count; ++i) task(i);
  }
}

struct Errands::Group : tbb::task_group {};

Errands::Errands() : group_(std::make_unique<Group>()) {}

Errands::~Errands() {
  try {
    finish();
  } catch (...) {  // NOLINT(bugprone-empty-catch): whoever needs the outcome has called finish
  }
}

void Errands::start(std::function<void()> task) { group_->run(std::move(task)); }

void Errands::finish() { group_->wait(); }

}  // namespace evoconv
