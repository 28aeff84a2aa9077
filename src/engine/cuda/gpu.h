// All that the engine asks of a GPU. nvidia/ answers with CUDA and cuDNN, and the tests with an emulator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "engine/cuda/operations.h"
#include "engine/cuda/tasks.h"

namespace evoconv::cuda {

/// Maps are bf16 [image][row][column][channel], and the filter is bf16 [target channel][row][column][channel of the
/// group].
struct ConvolutionShape {
  int images = 1;
  Shape source{};
  Shape target{};
  Convolution convolution{};
};

/// The size that cuDNN expects a convolution's target to have. It needs no GPU, but throws InputError without cuDNN.
Shape cudnn_target_shape(const ConvolutionShape& shape);

/// Names which of a convolution's three tensors is computed from the other two.
enum class Pass : std::uint8_t { target, source, filter };

/// In a backward pass, the target and the result are gradients.
struct ConvolutionCall {
  void* source = nullptr;
  void* filter = nullptr;
  void* target = nullptr;
  bool adds = false;  ///< to the result that is there
};

/// One pass of one convolution, on the queue that made it.
struct Convolver {
  std::size_t workspace_bytes = 0;
  std::function<void(const ConvolutionCall& call, void* workspace)> launch;
};

/// A stream: what is launched on it runs in order. Lack of memory is std::bad_alloc, and other failures are Error.
/// Threads may share one for memory and copies.
class Queue {
 public:
  virtual ~Queue() = default;

  /// Aligned to 256 bytes. Other queues may use it after a `wait` or a copy.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  virtual void clear(void* memory, std::size_t bytes) = 0;
  /// Returns when the copy, and all before it, is done.
  virtual void copy(void* to, const void* from, std::size_t bytes, bool is_to_device) = 0;
  virtual void wait() = 0;
  /// Throws if a kernel has failed.
  virtual bool is_idle() = 0;

  /// Runs each ticket's order on a team of so many blocks.
  virtual void launch(Ticket* tickets, int count, int blocks) = 0;
  virtual void launch(const Operation& operation) = 0;
  virtual Convolver convolver(const ConvolutionShape& shape, Pass pass) = 0;
  /// Returns what repeats the launches as a CUDA graph. They are not run now, and `launches` may do nothing else.
  virtual std::function<void()> record(const std::function<void()>& launches) = 0;
};

class Gpu {
 public:
  struct Facts {
    std::string name;
    int multiprocessors = 1;
    int largest_team = 1;  ///< in blocks, and a power of two
  };

  virtual ~Gpu() = default;

  [[nodiscard]] virtual Facts facts() const = 0;
  /// It must not outlive the GPU.
  virtual std::unique_ptr<Queue> queue() = 0;
  virtual std::shared_ptr<Ticket[]> tickets(int count) = 0;
  /// Throws InputError if queues cannot make convolvers.
  virtual void require_convolutions() = 0;
};

}  // namespace evoconv::cuda
