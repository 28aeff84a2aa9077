#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <limits>
#include <mutex>
#include <new>

namespace evoconv::cuda {

/// Lets only as many jobs run at once as the device's memory has been found to hold.
class Admission {
 public:
  /// Calls `attempt` until it ends without std::bad_alloc. Returns false if it ran out of memory even alone.
  template <class Attempt>
  bool run(Attempt attempt) {
    while (true) {
      const std::int64_t entry = enter();
      try {
        attempt();
      } catch (const std::bad_alloc&) {
        if (withdraw(entry)) continue;
        return false;
      } catch (...) {
        leave();
        throw;
      }
      leave();
      return true;
    }
  }

 private:
  static constexpr int kNoLimit = std::numeric_limits<int>::max();

  /// Returns what `entries_` will still be if the job has the device to itself.
  std::int64_t enter() {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [&] { return running_ < limit_; });
    ++entries_;
    return ++running_ == 1 ? entries_ : 0;
  }

  /// The limit creeps up again, because the next networks may be smaller.
  void leave() {
    const std::scoped_lock lock(mutex_);
    --running_;
    if (limit_ < kNoLimit) ++limit_;
    has_room_.notify_all();
  }

  /// Whether another try may succeed.
  bool withdraw(std::int64_t entry) {
    const std::scoped_lock lock(mutex_);
    const bool had_company = entry != entries_;
    --running_;
    limit_ = had_company ? std::max(running_, 1) : kNoLimit;
    has_room_.notify_all();
    return had_company;
  }

  std::mutex mutex_;
  std::condition_variable has_room_;
  int running_ = 0;
  int limit_ = kNoLimit;
  std::int64_t entries_ = 0;
};

}  // namespace evoconv::cuda
