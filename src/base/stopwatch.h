#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>
#include <utility>

namespace evoconv {

/// Wall time, less the time that the process was asleep or suspended. One thread reads it, and should do so often: a
/// long gap between readings counts only as far as the process was working. Up to the first reading, all time counts.
class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    constexpr double kLongestIdleGap = 1;
    const Clock::time_point now = Clock::now();
    const double gap = std::chrono::duration<double>(now - read_).count();
    const bool is_first = !std::exchange(was_read_, true);
    // Asking for the processor time is a system call, so short gaps add up first.
    if (gap < kLongestIdleGap / 10) return seconds_ + gap;
    const std::clock_t work = std::clock();
    seconds_ +=
        is_first ? gap : std::min(gap, std::max(kLongestIdleGap, static_cast<double>(work - work_) / CLOCKS_PER_SEC));
    read_ = now;
    work_ = work;
    return seconds_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  mutable Clock::time_point read_ = Clock::now();
  mutable std::clock_t work_ = std::clock();
  mutable double seconds_ = 0;
  mutable bool was_read_ = false;
};

}  // namespace evoconv
