// The Gpu interface on the CUDA runtime, which is linked in and loads the driver at its first call.
#include <cuda_runtime_api.h>

#include <memory>
#include <mutex>
#include <new>

#include "base/error.h"
#include "engine/cuda/cuda_engine.h"
#include "engine/cuda/nvidia/convolutions.h"
#include "engine/cuda/nvidia/launches.h"

namespace evoconv::cuda {
namespace {

/// Every thread uses the runtime's default device. CUDA_VISIBLE_DEVICES says which that is.
constexpr int kDevice = 0;

void check(cudaError_t error, const char* doing) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // or cuDNN would find it there
  if (error == cudaErrorMemoryAllocation) throw std::bad_alloc();
  fail("the GPU failed to {} ({}); use --device cpu", doing, cudaGetErrorString(error));
}

template <class T>
using Owned = std::unique_ptr<T, cudaError_t (*)(T*)>;

class CudaQueue final : public Queue {
 public:
  CudaQueue(cudaMemPool_t pool, std::mutex& quiet) : pool_(pool), quiet_(quiet), stream_(nullptr, cudaStreamDestroy) {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
    stream_.reset(stream);
  }

  ~CudaQueue() override { cudaStreamSynchronize(stream_.get()); }

  // cudaFree would wait for every kernel of every job, so memory comes from a pool, in the order of the stream.
  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    check(cudaMallocFromPoolAsync(&memory, bytes, pool_, stream_.get()), "allocate memory");
    return memory;
  }

  void release(void* memory) noexcept override { cudaFreeAsync(memory, stream_.get()); }

  void clear(void* memory, std::size_t bytes) override {
    check(cudaMemsetAsync(memory, 0, bytes, stream_.get()), "clear memory");
  }

  void copy(void* to, const void* from, std::size_t bytes, bool is_to_device) override {
    const cudaMemcpyKind kind = is_to_device ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    check(cudaMemcpyAsync(to, from, bytes, kind, stream_.get()), "copy memory");
    wait();
  }

  // This event lets the thread sleep, where cudaStreamSynchronize would spin.
  void wait() override {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming), "make an event");
    const Owned<CUevent_st> owned(event, cudaEventDestroy);
    check(cudaEventRecord(event, stream_.get()), "run a kernel");
    check(cudaEventSynchronize(event), "run a kernel");
  }

  bool is_idle() override {
    const cudaError_t state = cudaStreamQuery(stream_.get());
    if (state != cudaErrorNotReady) check(state, "run a kernel");
    return state == cudaSuccess;
  }

  void launch(Ticket* tickets, int count, int blocks) override {
    void* on_device = nullptr;
    check(cudaHostGetDevicePointer(&on_device, tickets, 0), "reach the host's memory");
    check(launch_orders(stream_.get(), static_cast<Ticket*>(on_device), count, blocks), "launch a kernel");
  }

  void launch(const Operation& operation) override {
    check(launch_operation(stream_.get(), operation), "launch a kernel");
  }

  Convolver convolver(const ConvolutionShape& shape, Pass pass) override {
    if (!cudnn_) {
      const std::scoped_lock lock(quiet_);
      cudnn_ = std::make_unique<Cudnn>(stream_.get());
    }
    if (cudnn_target_shape(shape) != shape.target) fail("cuDNN sizes a convolution differently; use --device cpu");
    return cudnn_->convolver(shape, pass);
  }

  std::function<void()> record(const std::function<void()>& launches) override {
    const Owned<CUgraph_st> graph = capture(launches);
    cudaGraphExec_t ready = nullptr;
    check(cudaGraphInstantiate(&ready, graph.get(), 0), "prepare a graph");
    return [ready = std::shared_ptr<CUgraphExec_st>(ready, cudaGraphExecDestroy), stream = stream_.get()] {
      check(cudaGraphLaunch(ready.get(), stream), "launch a graph");
    };
  }

 private:
  // In this mode, other threads may go on allocating and waiting on their own streams.
  Owned<CUgraph_st> capture(const std::function<void()>& launches) {
    const std::scoped_lock lock(quiet_);
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeThreadLocal), "record a graph");
    std::exception_ptr thrown;
    try {
      launches();
    } catch (...) {
      thrown = std::current_exception();
    }
    cudaGraph_t graph = nullptr;
    const cudaError_t error = cudaStreamEndCapture(stream_.get(), &graph);
    Owned<CUgraph_st> owned(graph, cudaGraphDestroy);
    if (thrown) std::rethrow_exception(thrown);
    check(error, "record a graph");
    return owned;
  }

  cudaMemPool_t pool_;
  std::mutex& quiet_;
  Owned<CUstream_st> stream_;
  std::unique_ptr<Cudnn> cudnn_;
};

class CudaGpu final : public Gpu {
 public:
  CudaGpu(Facts facts, std::uint64_t bytes) : facts_(std::move(facts)), pool_(nullptr, cudaMemPoolDestroy) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, kDevice};
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &properties), "make a memory pool");
    pool_.reset(pool);
    // By default, every wait would hand free memory back to the system.
    std::uint64_t kept = bytes / 2;
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept), "make a memory pool");
    // Otherwise one job could be given memory that another has yet to free, and be made to wait for that job.
    int is_allowed = 0;
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &is_allowed), "make a memory pool");
  }

  [[nodiscard]] Facts facts() const override { return facts_; }
  std::unique_ptr<Queue> queue() override { return std::make_unique<CudaQueue>(pool_.get(), quiet_); }
  void require_convolutions() override { require_cudnn(); }

  std::shared_ptr<Ticket[]> tickets(int count) override {
    const std::scoped_lock lock(quiet_);
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, count * sizeof(Ticket), cudaHostAllocMapped), "share memory with the host");
    std::uninitialized_value_construct_n(static_cast<Ticket*>(memory), count);
    return {static_cast<Ticket*>(memory), cudaFreeHost};
  }

 private:
  Facts facts_;
  Owned<CUmemPoolHandle_st> pool_;
  std::mutex quiet_;  ///< keeps calls that may wait for the whole device away from a recording, which they would spoil
};

}  // namespace

std::shared_ptr<Gpu> open_gpu() {
  constexpr int kOldestGeneration = 8;
  const auto demand = [](cudaError_t error) {
    if (error == cudaSuccess) return;
    cudaGetLastError();
    if (error == cudaErrorNoDevice || error == cudaErrorStubLibrary) throw NoGpu("CUDA finds no GPU");
    refuse("CUDA cannot start ({})", cudaGetErrorString(error));
  };
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) throw NoGpu("this machine has no CUDA driver");
  int devices = 0;
  demand(cudaGetDeviceCount(&devices));
  cudaDeviceProp device{};
  demand(cudaGetDeviceProperties(&device, kDevice));
  Gpu::Facts facts{device.name, device.multiProcessorCount};
  if (device.major < kOldestGeneration)
    refuse("the {} has CUDA compute capability {}.{}, and 8.0 is needed", facts.name, device.major, device.minor);
  if (device.memoryPoolsSupported == 0 || device.canMapHostMemory == 0)
    refuse("the {} lacks CUDA's memory pools or mapped host memory", facts.name);
  demand(find_largest_team(facts.largest_team));
  return std::make_shared<CudaGpu>(std::move(facts), device.totalGlobalMem);
}

}  // namespace evoconv::cuda
