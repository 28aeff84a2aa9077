#include "api/engines.h"

#include "api/custom_engine.h"
#include "base/error.h"
#include "engine/cpu/cpu.h"
#include "engine/cuda/cuda_engine.h"
#include "engine/host_engine.h"

namespace evoconv {
namespace {

[[noreturn]] void refuse_cuda(const InputError& cause) {
  refuse("device cuda is not available: {}; use --device cpu", cause.what());
}

}  // namespace

void check_device(Device device) {
  try {
    if (device == Device::cuda) cuda::open_gpu();
  } catch (const InputError& cause) {
    refuse_cuda(cause);
  }
}

std::unique_ptr<Engine> make_engine(const Dataset& data, const Settings& settings, const Observer& observer,
                                    const CustomTrainer& trainer, const GpuOpener& open_gpu) {
  if (trainer) return std::make_unique<CustomEngine>(data, cpu::backend(), trainer);
  if (settings.device == Device::cpu) return std::make_unique<HostEngine>(data, cpu::backend());
  const bool has_layers = settings.strategy == StrategyName::layered || settings.recipe().optimiser == Method::muon;
  const cuda::Workload workload = has_layers ? cuda::Workload::layers : cuda::Workload::maps;
  try {
    const std::shared_ptr<cuda::Gpu> gpu = open_gpu();
    cuda::check_against_cpu(gpu, workload);
    auto engine = cuda::make_engine(data, gpu, workload);
    observer.note(
        fmt::format("Using the GPU ({}), which agrees with the CPU on a test batch. --device cpu leaves it alone.",
                    engine->device()));
    return engine;
  } catch (const InputError& cause) {
    if (settings.device == Device::cuda) refuse_cuda(cause);
    if (dynamic_cast<const cuda::NoGpu*>(&cause) == nullptr)
      observer.note(fmt::format("The GPU is not used, because {}.", cause.what()));
  }
  return std::make_unique<HostEngine>(data, cpu::backend());
}

Device device_of(const Engine& engine) { return cuda::is_cuda_engine(engine) ? Device::cuda : Device::cpu; }

}  // namespace evoconv
