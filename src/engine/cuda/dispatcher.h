#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/cuda/gpu.h"

namespace evoconv::cuda {

/// Gathers the orders of many threads into launches of the many-network kernel.
///
/// A GPU has only eight hardware queues, so a launch for each order would wait on others. Instead all orders that are
/// waiting go out as one wave, on one of a few streams. The GPU starts a wave's blocks as multiprocessors come free,
/// and an order's thread goes on as soon as its own ticket is stamped.
class Dispatcher {
 public:
  /// The GPU must outlive it.
  explicit Dispatcher(Gpu& gpu) : gpu_(gpu) {}

  /// Returns when the order has ended, with the seconds that its team spent on it.
  double run(const Order& order, int blocks);

 private:
  using Clock = std::chrono::steady_clock;

  struct Request {
    Order order;
    int blocks = 1;
    std::promise<double> seconds{};
    bool has_ended = false;
  };

  struct Wave {
    std::unique_ptr<Queue> queue;
    std::shared_ptr<Ticket[]> tickets;
    std::vector<Request> requests;  ///< empty once the launch has ended
  };

  void work(const std::stop_token& closing);
  static void collect(Wave& wave);
  void launch_if_due();
  void abandon_all();

  Gpu& gpu_;
  std::vector<Wave> waves_;  ///< these and the time belong to the thread
  Clock::time_point last_launch_;
  std::mutex mutex_;
  std::condition_variable_any has_request_;
  std::deque<Request> waiting_;
  std::jthread thread_;  ///< last, so that it ends before the rest is destroyed
};

}  // namespace evoconv::cuda
