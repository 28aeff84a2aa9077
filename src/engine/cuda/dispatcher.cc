#include "engine/cuda/dispatcher.h"

#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "engine/cuda/program.h"

namespace evoconv::cuda {
namespace {

/// With the stream for copies, this stays within the hardware's queues.
constexpr int kWaves = 6;
constexpr int kOrdersInWave = 256;
constexpr std::chrono::microseconds kPollingGap{100};

}  // namespace

double Dispatcher::run(const Order& order, int blocks) {
  std::unique_lock lock(mutex_);
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& closing) { work(closing); });
  std::future<double> seconds = waiting_.emplace_back(Request{order, blocks}).seconds.get_future();
  lock.unlock();
  has_request_.notify_one();
  return seconds.get();
}

void Dispatcher::work(const std::stop_token& closing) {
  const auto is_out = [](const Wave& wave) { return !wave.requests.empty(); };
  while (true) {
    if (std::ranges::any_of(waves_, is_out)) {
      std::this_thread::sleep_for(kPollingGap);
    } else if (std::unique_lock lock(mutex_); !has_request_.wait(lock, closing, [&] { return !waiting_.empty(); })) {
      return;
    }
    try {
      for (Wave& wave : waves_) collect(wave);
      launch_if_due();
    } catch (...) {
      abandon_all();
    }
  }
}

void Dispatcher::collect(Wave& wave) {
  if (wave.requests.empty()) return;
  const bool is_over = wave.queue->is_idle();
  for (int i = 0; i < count_of(wave.requests); ++i) {
    Request& request = wave.requests[i];
    if (request.has_ended) continue;
    const std::uint64_t nanoseconds = std::atomic_ref(wave.tickets[i].nanoseconds).load(std::memory_order_acquire);
    if (nanoseconds == 0 && is_over) fail("a GPU kernel ended with its work undone; use --device cpu");
    request.has_ended = nanoseconds != 0;
    if (request.has_ended) request.seconds.set_value(1e-9 * static_cast<double>(nanoseconds));
  }
  if (is_over) wave.requests.clear();
}

void Dispatcher::launch_if_due() {
  // The fewer streams are left, the longer orders gather, so that all streams together last as long as one order.
  const auto is_free = [](const Wave& wave) { return wave.requests.empty(); };
  const auto out = std::ssize(waves_) - std::ranges::count_if(waves_, is_free);
  const std::chrono::duration<double> gap(kOrderSeconds * 2 * static_cast<double>(out) / (kWaves * (kWaves - 1)));
  if (out == kWaves || Clock::now() - last_launch_ < gap) return;

  std::unique_lock lock(mutex_);
  if (waiting_.empty()) return;
  if (out == std::ssize(waves_)) waves_.push_back({gpu_.queue(), gpu_.tickets(kOrdersInWave), {}});
  Wave& wave = *std::ranges::find_if(waves_, is_free);
  const int blocks = waiting_.front().blocks;
  for (auto request = waiting_.begin(); request != waiting_.end() && count_of(wave.requests) < kOrdersInWave;) {
    if (request->blocks != blocks) {
      ++request;
      continue;
    }
    wave.tickets[count_of(wave.requests)] = {request->order};
    wave.requests.push_back(std::move(*request));
    request = waiting_.erase(request);
  }
  lock.unlock();
  wave.queue->launch(wave.tickets.get(), count_of(wave.requests), blocks);
  last_launch_ = Clock::now();
}

void Dispatcher::abandon_all() {
  const std::exception_ptr error = std::current_exception();
  for (Wave& wave : waves_) {
    try {
      wave.queue->wait();              // an order's memory is freed when its thread goes on
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report
    }
    for (Request& request : wave.requests) {
      if (!request.has_ended) request.seconds.set_exception(error);
    }
    wave.requests.clear();
  }
  const std::scoped_lock lock(mutex_);
  for (Request& request : waiting_) request.seconds.set_exception(error);
  waiting_.clear();
}

}  // namespace evoconv::cuda
