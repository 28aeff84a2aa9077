// The only file that nvcc compiles.
#include "engine/cuda/nvidia/launches.h"

#include "engine/cuda/nvidia/simt.h"

#include "engine/cuda/kernels/layers.h"
#include "engine/cuda/kernels/many.h"
#include "engine/cuda/kernels/weights.h"

namespace evoconv::cuda {
namespace {

constexpr int kThreadsInBlock = kWarpsInBlock * kLanes;
constexpr int kThreadsInSmallBlock = 4 * kLanes;

/// Neighbouring tasks go to different blocks, so that a short phase still uses every multiprocessor.
struct Team {
  int blocks;
  kernels::Square* squares;

  EVOCONV_DEVICE int size() const { return blocks * kWarpsInBlock; }
  EVOCONV_DEVICE kernels::Only warps() const {
    // The shuffle shows the compiler that all lanes have the same number.
    const unsigned warp = __shfl_sync(kernels::kAllLanes, threadIdx.x / kLanes, 0);
    return {static_cast<int>(warp * blocks + blockIdx.x % blocks)};
  }
  EVOCONV_DEVICE kernels::Square& square() const { return squares[threadIdx.x / kLanes]; }

  EVOCONV_DEVICE void barrier() const {
#if __CUDA_ARCH__ >= 900
    // By default these release and acquire, so one block sees what the others wrote.
    if (blocks > 1) {
      asm volatile("barrier.cluster.arrive;\n\tbarrier.cluster.wait;" ::: "memory");
      return;
    }
#endif
    __syncthreads();
  }
};

EVOCONV_DEVICE std::uint64_t nanoseconds() {
  std::uint64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void __launch_bounds__(kThreadsInBlock, 1) run_orders(Ticket* tickets, int blocks) {
  // Shared variables cannot have constructors.
  __shared__ Octet order[sizeof(Order) / sizeof(Octet)];
  __shared__ kernels::Square squares[kWarpsInBlock];
  __shared__ std::uint64_t start;
  static_assert(sizeof(Order) / sizeof(Octet) <= kThreadsInBlock && alignof(Order) == alignof(Octet));
  if (threadIdx.x < sizeof(Order) / sizeof(Octet))
    order[threadIdx.x] = reinterpret_cast<const Octet*>(&tickets[blockIdx.x / blocks].order)[threadIdx.x];
  if (threadIdx.x == 0) start = nanoseconds();
  __syncthreads();
  kernels::run_order(*reinterpret_cast<const Order*>(order), Team{blocks, squares});
  // The last barrier is behind us. The fence puts all that the team wrote before the news that it has ended.
  if (threadIdx.x == 0 && blockIdx.x % blocks == 0) {
    __threadfence_system();
    *static_cast<volatile std::uint64_t*>(&tickets[blockIdx.x / blocks].nanoseconds) = (nanoseconds() - start) | 1U;
  }
}

template <class Op>
__global__ void __launch_bounds__(kThreadsInSmallBlock, 1) run_operation(const __grid_constant__ Op op, int warps) {
  const int warp = static_cast<int>(blockIdx.x * (kThreadsInSmallBlock / kLanes) + threadIdx.x / kLanes);
  if (warp < warps) kernels::run(op, warp);
}

cudaLaunchAttribute cluster_of(int blocks) {
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {static_cast<unsigned>(blocks), 1, 1};
  return cluster;
}

}  // namespace

cudaError_t launch_orders(cudaStream_t stream, Ticket* tickets, int count, int blocks) {
  cudaLaunchAttribute cluster = cluster_of(blocks);
  const cudaLaunchConfig_t config{dim3(count * blocks), dim3(kThreadsInBlock), 0, stream, &cluster,
                                  blocks > 1 ? 1U : 0U};
  return cudaLaunchKernelEx(&config, run_orders, tickets, blocks);
}

cudaError_t launch_operation(cudaStream_t stream, const Operation& operation) {
  const auto launch = [&]<class Op>(const Op& op) {
    const int warps = op.warps();
    if (warps == 0) return cudaSuccess;
    const cudaLaunchConfig_t config{
        dim3(divide_up(warps, kThreadsInSmallBlock / kLanes)), dim3(kThreadsInSmallBlock), 0, stream, nullptr, 0};
    return cudaLaunchKernelEx(&config, run_operation<Op>, op, warps);
  };
  return std::visit(launch, operation);
}

cudaError_t find_largest_team(int& blocks) {
  constexpr int kPortableCluster = 8;
  blocks = 1;
  cudaFuncAttributes kernel{};
  if (const cudaError_t error = cudaFuncGetAttributes(&kernel, run_orders); error != cudaSuccess) return error;
  // Code that was compiled for an older GPU has no cluster barrier, wherever it runs.
  if (kernel.ptxVersion < 90) return cudaSuccess;
  for (int size = kPortableCluster; size > 1 && blocks == 1; size /= 2) {
    cudaLaunchAttribute cluster = cluster_of(size);
    const cudaLaunchConfig_t config{dim3(size), dim3(kThreadsInBlock), 0, nullptr, &cluster, 1};
    int clusters = 0;
    if (cudaOccupancyMaxActiveClusters(&clusters, run_orders, &config) == cudaSuccess && clusters > 0) blocks = size;
  }
  cudaGetLastError();
  return cudaSuccess;
}

}  // namespace evoconv::cuda
