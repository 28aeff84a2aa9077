#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/engine.h"
#include "search/workers.h"

namespace evoconv {

/// Runs jobs on threads of this process. Jobs beyond its capacity wait their turn.
class ThreadWorkers final : public Workers {
 public:
  /// The engine must outlive the workers.
  ThreadWorkers(const Engine& engine, int threads);

  [[nodiscard]] int threads() const override { return static_cast<int>(threads_.size()); }
  void submit(Job job) override;
  /// For work whose job is better made on its own thread.
  void submit_task(std::function<Result(const Engine&)> task);
  /// Rethrows what a job threw.
  std::optional<Result> wait(double seconds) override;

 private:
  void work(const std::stop_token& closing);

  const Engine& engine_;
  std::mutex mutex_;
  std::condition_variable_any job_ready_;
  std::condition_variable result_ready_;
  std::deque<std::function<Result(const Engine&)>> jobs_;
  std::deque<Result> results_;
  std::exception_ptr error_;
  std::vector<std::jthread> threads_;  ///< last, so that they end before the rest is destroyed
};

}  // namespace evoconv
