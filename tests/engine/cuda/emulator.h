#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>

#include "engine/cuda/gpu.h"
#include "evoconv/error.h"

namespace evoconv::cuda {

/// Runs the kernels' own source on the host, and does by plain loops what cuDNN is asked to.
///
/// The lanes of a warp, the warps of a phase and the warps of a launch take their turns in an order that the seed
/// draws, so a race changes the result. New memory holds NaNs. Copies and convolutions must stay inside an allocation,
/// and what CUDA forbids while a graph is recorded throws.
class Emulator final : public Gpu {
 public:
  explicit Emulator(std::uint64_t seed = 0) : order_seed(seed) {}
  ~Emulator() override;

  [[nodiscard]] Facts facts() const override { return {"an emulated GPU", 4, 8}; }
  std::unique_ptr<Queue> queue() override;
  std::shared_ptr<Ticket[]> tickets(int count) override { return std::make_shared<Ticket[]>(count); }
  void require_convolutions() override {
    if (!has_convolutions) throw InputError("it has no convolutions");
  }

  const std::uint64_t order_seed;
  bool has_convolutions = true;
  std::size_t capacity = std::numeric_limits<std::size_t>::max();  ///< in bytes
  /// An order for which this is true stays on the device, while the others of its launch end.
  std::function<bool(const Order&)> holds = [](const Order& /*order*/) { return false; };
  /// These see what is about to run, and may spoil it.
  std::function<void(Order&)> on_order = [](Order& /*order*/) {};
  std::function<void(ConvolutionShape&, Pass)> on_convolver = [](ConvolutionShape& /*shape*/, Pass /*pass*/) {};

  std::atomic<std::size_t> peak_bytes = 0;
  std::atomic<int> refused_allocations = 0;
  std::atomic<int> most_orders_in_launch = 0;
  std::atomic<int> graph_launches = 0;

 private:
  friend class EmulatedQueue;

  std::mutex mutex_;
  std::map<const std::byte*, std::size_t> allocations_;
  std::size_t bytes_ = 0;
};

}  // namespace evoconv::cuda
