#include "engine/cuda/emulator.h"

#include <gtest/gtest.h>

#include <cstring>
#include <numeric>
#include <stdexcept>

#include "base/random.h"
#include "engine/cuda/simt.h"

#include "engine/cuda/kernels/layers.h"
#include "engine/cuda/kernels/many.h"
#include "engine/cuda/kernels/weights.h"

namespace evoconv::cuda {
namespace {

constexpr std::align_val_t kAlignment{256};

void demand(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

/// Draws the order of the lanes too.
std::vector<int> turns(int count, Random& random) {
  std::iota(kernels::lane_order.begin(), kernels::lane_order.end(), 0);
  random.shuffle(kernels::lane_order);
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  random.shuffle(order);
  return order;
}

struct Team {
  int blocks;
  Random& random;
  kernels::Square& shared;

  [[nodiscard]] int size() const { return blocks * kWarpsInBlock; }
  [[nodiscard]] std::vector<int> warps() const { return turns(size(), random); }
  [[nodiscard]] kernels::Square& square() const { return shared; }
  void barrier() const {}
};

std::array<std::size_t, 3> sizes_of(const ConvolutionShape& shape) {
  const std::int64_t depth = shape.source.channels / shape.convolution.groups;
  return {static_cast<std::size_t>(shape.images * shape.target.size()),
          static_cast<std::size_t>(shape.images * shape.source.size()),
          static_cast<std::size_t>(shape.target.channels * depth * shape.convolution.kernel.area())};
}

/// The tensors are in the order of Pass.
void convolve(const ConvolutionShape& shape, Pass pass, const std::array<void*, 3>& tensors, bool adds) {
  const auto sizes = sizes_of(shape);
  const int result = static_cast<int>(pass);
  std::array<std::vector<float>, 3> values;
  for (int i = 0; i < 3; ++i) {
    values[i].resize(sizes[i]);
    for (std::size_t j = 0; j < sizes[i] && (i != result || adds); ++j)
      values[i][j] = kernels::from_bits(std::uint32_t{static_cast<std::uint16_t*>(tensors[i])[j]} << 16U);
  }
  const auto& [kernel, stride, padding, groups] = shape.convolution;
  const Shape& from = shape.source;
  const Shape& to = shape.target;
  const int depth = from.channels / groups;
  for (int pixel = 0; pixel < shape.images * to.pixels(); ++pixel) {
    for (int tap = 0; tap < kernel.area(); ++tap) {
      const int y = pixel / to.width % to.height * stride.y + tap / kernel.x - padding.y;
      const int x = pixel % to.width * stride.x + tap % kernel.x - padding.x;
      if (y < 0 || y >= from.height || x < 0 || x >= from.width) continue;
      const int source_pixel = (pixel / to.width / to.height * from.height + y) * from.width + x;
      for (int output = 0; output < to.channels; ++output) {
        float& target = values[0][pixel * to.channels + output];
        float* source = &values[1][source_pixel * from.channels + output / (to.channels / groups) * depth];
        float* filter = &values[2][(output * kernel.area() + tap) * depth];
        for (int i = 0; i < depth; ++i) {
          if (pass == Pass::target) target += source[i] * filter[i];
          if (pass == Pass::source) source[i] += target * filter[i];
          if (pass == Pass::filter) filter[i] += target * source[i];
        }
      }
    }
  }
  for (std::size_t j = 0; j < sizes[result]; ++j)
    static_cast<std::uint16_t*>(tensors[result])[j] = static_cast<std::uint16_t>(kernels::to_bf16(values[result][j]));
}

}  // namespace

class EmulatedQueue final : public Queue {
 public:
  explicit EmulatedQueue(Emulator& gpu) : gpu_(gpu), random_(gpu.order_seed) {}

  void* allocate(std::size_t bytes) override {
    forbid_recording();
    const std::scoped_lock lock(gpu_.mutex_);
    if (gpu_.bytes_ + bytes > gpu_.capacity) {
      ++gpu_.refused_allocations;
      throw std::bad_alloc();
    }
    auto* memory = static_cast<std::byte*>(::operator new(bytes, kAlignment));
    gpu_.bytes_ += gpu_.allocations_[memory] = bytes;
    gpu_.peak_bytes = std::max<std::size_t>(gpu_.peak_bytes, gpu_.bytes_);
    return std::memset(memory, 0xff, bytes);
  }

  void release(void* memory) noexcept override {
    const std::scoped_lock lock(gpu_.mutex_);
    gpu_.bytes_ -= gpu_.allocations_.extract(static_cast<std::byte*>(memory)).mapped();
    ::operator delete(memory, kAlignment);
  }

  void clear(void* memory, std::size_t bytes) override {
    demand_on_device(memory, bytes);
    submit([=] { std::memset(memory, 0, bytes); });
  }

  void copy(void* to, const void* from, std::size_t bytes, bool is_to_device) override {
    demand_on_device(is_to_device ? to : from, bytes);
    wait();
    std::memcpy(to, from, bytes);
  }

  /// Nothing runs before it is waited for, so a missing wait shows.
  void wait() override {
    forbid_recording();
    const std::scoped_lock lock(mutex_);
    tickets_.clear();  // a wave is waited for only after a failure, which ends it
    for (const auto& work : std::exchange(submitted_, {})) work();
  }

  bool is_idle() override {
    std::erase_if(tickets_, [&](Ticket* ticket) {
      if (gpu_.holds(ticket->order)) return false;
      Order order = ticket->order;
      gpu_.on_order(order);
      kernels::Square square{};
      kernels::run_order(order, Team{blocks_, random_, square});
      ticket->nanoseconds = std::uint64_t{20'000'000} * order.steps;  // so that jobs take several orders
      return true;
    });
    return tickets_.empty();
  }

  void launch(Ticket* tickets, int count, int blocks) override {
    demand(tickets_.empty(), "a wave's tickets are written while it runs");
    blocks_ = blocks;
    gpu_.most_orders_in_launch = std::max<int>(gpu_.most_orders_in_launch, count);
    for (const int i : turns(count, random_)) {
      const Order& order = tickets[i].order;
      demand_on_device({order.nodes, order.links, order.pools, order.tasks, order.phase_starts, order.planes,
                        order.partials, order.moments});
      demand_on_device(order.pixels);
      demand_on_device(order.feed);
      demand_on_device(order.parameters);
      tickets_.push_back(tickets + i);
    }
  }

  void launch(const Operation& operation) override {
    const auto run = [this](const auto& op) {
      if constexpr (requires { op.cursor; }) demand_on_device(op.cursor.feed);
      if constexpr (requires { op.pixels; }) demand_on_device(op.pixels);
      if constexpr (requires { op.parameters; }) demand_on_device(op.parameters);
      for (const int warp : turns(op.warps(), random_)) kernels::run(op, warp);
    };
    submit([=] { std::visit(run, operation); });
  }

  Convolver convolver(const ConvolutionShape& asked, Pass pass) override {
    constexpr std::size_t kWorkspace = 1000;
    forbid_recording();
    demand(asked.source.channels % kOctet == 0 && asked.target.channels % kOctet == 0, "channels come in eights");
    ConvolutionShape shape = asked;
    gpu_.on_convolver(shape, pass);
    return {kWorkspace, [=, this, is_warm = false](const ConvolutionCall& call, void* workspace) mutable {
              if (!std::exchange(is_warm, true)) forbid_recording();
              const std::array tensors{call.target, call.source, call.filter};
              for (int i = 0; i < 3; ++i) {
                demand_on_device(tensors[i], 2 * sizes_of(shape)[i]);
                demand(reinterpret_cast<std::uintptr_t>(tensors[i]) % 128 == 0, "a tensor is not aligned");
              }
              demand_on_device(workspace, kWorkspace);
              submit([=, adds = call.adds] { convolve(shape, pass, tensors, adds); });
            }};
  }

  std::function<void()> record(const std::function<void()>& launches) override {
    std::vector<std::function<void()>> graph;
    recording_ = &graph;
    launches();
    recording_ = nullptr;
    return [this, graph] {
      ++gpu_.graph_launches;
      for (const auto& work : graph) submit(work);
    };
  }

 private:
  void submit(std::function<void()> work) {
    const std::scoped_lock lock(mutex_);
    (recording_ != nullptr ? *recording_ : submitted_).push_back(std::move(work));
  }

  void forbid_recording() const { demand(recording_ == nullptr, "a graph's recording allows only launches"); }

  void demand_on_device(const void* memory, std::size_t bytes) const {
    const std::scoped_lock lock(gpu_.mutex_);
    const auto* first = static_cast<const std::byte*>(memory);
    const auto next = gpu_.allocations_.upper_bound(first);
    demand(next != gpu_.allocations_.begin() && first + bytes <= std::prev(next)->first + std::prev(next)->second,
           "memory is not the device's");
  }

  void demand_on_device(std::initializer_list<const void*> pointers) const {
    for (const void* pointer : pointers) {
      if (pointer != nullptr) demand_on_device(pointer, 1);
    }
  }

  void demand_on_device(const Pixels& of) const { demand_on_device({of.bytes, of.labels, of.standards}); }
  void demand_on_device(const Feed& of) const {
    demand_on_device({of.indices, of.warps, of.windows, of.terms, of.lessons, of.losses, of.logits});
  }
  void demand_on_device(const Parameters& of) const {
    demand_on_device({of.weights, of.gradient, of.velocity, of.squares, of.directions, of.rules});
  }

  Emulator& gpu_;
  Random random_;
  std::mutex mutex_;
  std::vector<std::function<void()>> submitted_;
  std::vector<std::function<void()>>* recording_ = nullptr;
  std::vector<Ticket*> tickets_;
  int blocks_ = 1;
};

Emulator::~Emulator() { EXPECT_EQ(bytes_, 0U) << "device memory has leaked"; }

std::unique_ptr<Queue> Emulator::queue() { return std::make_unique<EmulatedQueue>(*this); }

}  // namespace evoconv::cuda
