#include "search/thread_workers.h"

#include <algorithm>
#include <chrono>

namespace evoconv {

ThreadWorkers::ThreadWorkers(const Engine& engine, int threads) : engine_(engine) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this](const std::stop_token& closing) { work(closing); });
}

void ThreadWorkers::submit(Job job) {
  job.threads = std::min(job.threads, threads());
  submit_task([held = std::move(job)](const Engine& engine) mutable { return engine.run(std::move(held)); });
}

void ThreadWorkers::submit_task(std::function<Result(const Engine&)> task) {
  const std::scoped_lock lock(mutex_);
  jobs_.push_back(std::move(task));
  job_ready_.notify_one();
}

std::optional<Result> ThreadWorkers::wait(double seconds) {
  std::unique_lock lock(mutex_);
  result_ready_.wait_for(lock, std::chrono::duration<double>(seconds), [&] { return error_ || !results_.empty(); });
  if (error_) std::rethrow_exception(error_);
  if (results_.empty()) return std::nullopt;
  Result result = std::move(results_.front());
  results_.pop_front();
  return result;
}

void ThreadWorkers::work(const std::stop_token& closing) {
  std::unique_lock lock(mutex_);
  while (job_ready_.wait(lock, closing, [&] { return !jobs_.empty(); }) && !closing.stop_requested()) {
    const auto task = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    try {
      Result result = task(engine_);
      lock.lock();
      results_.push_back(std::move(result));
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      error_ = std::current_exception();
    }
    result_ready_.notify_one();
  }
}

}  // namespace evoconv
