#include "engine/cuda/cuda_engine.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "engine/cpu/cpu.h"
#include "engine/cuda/admission.h"
#include "engine/cuda/layer_plan.h"
#include "engine/cuda/learner.h"
#include "engine/cuda/map_plan.h"
#include "engine/host_engine.h"

namespace evoconv::cuda {
namespace {

/// With the stream for copies, this stays within the hardware's queues.
constexpr int kLayerStreams = 6;

/// The streams of jobs that run as layers. They are kept, because each has a cuDNN handle that is slow to make.
class QueuePool {
 public:
  explicit QueuePool(Gpu& gpu) : gpu_(gpu) {}

  /// Waits for one, which comes back when the pointer is dropped.
  std::shared_ptr<Queue> borrow() {
    std::unique_lock lock(mutex_);
    if (free_.empty() && count_of(all_) < kLayerStreams) free_.push_back(all_.emplace_back(gpu_.queue()).get());
    has_free_.wait(lock, [&] { return !free_.empty(); });
    Queue* queue = free_.back();
    free_.pop_back();
    lock.unlock();
    return {queue, [this](Queue* returned) {
              const std::scoped_lock guard(mutex_);
              free_.push_back(returned);
              has_free_.notify_one();
            }};
  }

 private:
  Gpu& gpu_;
  std::mutex mutex_;
  std::condition_variable has_free_;
  std::vector<std::unique_ptr<Queue>> all_;
  std::vector<Queue*> free_;
};

bool runs_as_maps(const Job& job) {
  return job.recipe.optimiser != Method::muon && is_map_graph(job.network.graph) &&
         (!job.teacher || is_map_graph(job.teacher->graph));
}

class CudaEngine final : public Engine {
 public:
  CudaEngine(const Dataset& data, std::shared_ptr<Gpu> gpu, Workload workload)
      : data_(data),
        host_(data, cpu::backend()),
        gpu_(std::move(gpu)),
        facts_(gpu_->facts()),
        workload_(workload),
        copies_(gpu_->queue()),
        memory_(*copies_),
        pixels_{.bytes = memory_.copy_of(data.images.pixels),
                .labels = memory_.copy_of(data.images.labels),
                .image = data.images.shape},
        queues_(*gpu_),
        dispatcher_(*gpu_) {}

  [[nodiscard]] Result run(Job job) const override {
    const bool is_maps = runs_as_maps(job);
    const auto blocks = static_cast<int>(std::bit_floor<unsigned>(std::clamp(job.threads, 1, facts_.largest_team)));
    const Compiler compile = is_maps ? map_compiler(dispatcher_, blocks) : compile_layers;
    const std::shared_ptr<Queue> queue = is_maps ? copies_ : queues_.borrow();
    Result result;
    const auto attempt = [&] {
      try {
        GpuLearner learner(job, data_, pixels_, *queue, compile);
        result = run_job(job, data_, learner);
      } catch (const std::bad_alloc&) {
        queue->wait();  // memory is freed in the queue's order, and the next to try may use another queue
        throw;
      }
      queue->wait();
    };
    return admission_.run(attempt) ? std::move(result) : out_of_memory(job);
  }

  /// A finished model's figures are those of fp32, which is what its user will run.
  [[nodiscard]] std::vector<float> logits(const Network& network, std::span<const int> images,
                                          int threads) const override {
    return host_.logits(network, images, threads);
  }

  [[nodiscard]] std::string device() const override { return facts_.name; }

  /// A job is off the GPU between its orders, so a quarter more jobs than multiprocessors keep them all busy.
  [[nodiscard]] int slots(int /*threads*/) const override {
    return workload_ == Workload::layers ? kLayerStreams : facts_.multiprocessors * 5 / 4;
  }

 private:
  const Dataset& data_;
  HostEngine host_;
  std::shared_ptr<Gpu> gpu_;
  Gpu::Facts facts_;
  Workload workload_;
  std::shared_ptr<Queue> copies_;
  Memory memory_;
  Pixels pixels_;
  mutable Admission admission_;
  mutable QueuePool queues_;
  mutable Dispatcher dispatcher_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Dataset& data, std::shared_ptr<Gpu> gpu, Workload workload) {
  if (workload == Workload::layers) gpu->require_convolutions();
  try {
    return std::make_unique<CudaEngine>(data, std::move(gpu), workload);
  } catch (const std::bad_alloc&) {
    refuse("the images ({} MB) do not fit in the GPU's free memory", data.images.pixels.size() / 1000000);
  }
}

bool is_cuda_engine(const Engine& engine) { return dynamic_cast<const CudaEngine*>(&engine) != nullptr; }

}  // namespace evoconv::cuda
