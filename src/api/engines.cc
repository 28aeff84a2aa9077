#include "api/engines.h"

#include "api/custom_engine.h"
#include "base/error.h"
#include "engine/cpu/cpu.h"
#include "engine/host_engine.h"

namespace evoconv {

void check_device(Device device) {
  if (device == Device::cuda) refuse("device cuda is not available: this build has no CUDA engine; use --device cpu");
}

std::unique_ptr<Engine> make_engine(const Dataset& data, const Settings& /*settings*/, const Observer& /*observer*/,
                                    const CustomTrainer& trainer) {
  if (trainer) return std::make_unique<CustomEngine>(data, cpu::backend(), trainer);
  return std::make_unique<HostEngine>(data, cpu::backend());
}

}  // namespace evoconv
