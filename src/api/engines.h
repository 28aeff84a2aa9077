// Choosing the engine that the settings ask for.
#pragma once

#include <functional>
#include <memory>

#include "api/settings.h"
#include "engine/cuda/cuda_engine.h"
#include "engine/engine.h"

namespace evoconv {

/// Throws InputError if this build or this machine cannot train there.
void check_device(Device device);

using GpuOpener = std::function<std::shared_ptr<cuda::Gpu>()>;

/// The data must outlive the engine. A GPU that disagrees with the CPU is an Error, whatever the device setting.
std::unique_ptr<Engine> make_engine(const Dataset& data, const Settings& settings, const Observer& observer,
                                    const CustomTrainer& trainer = {}, const GpuOpener& open_gpu = cuda::open_gpu);

/// Never `automatic`.
Device device_of(const Engine& engine);

}  // namespace evoconv
