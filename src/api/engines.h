// Choosing the engine that the settings ask for.
#pragma once

#include <memory>

#include "api/settings.h"
#include "engine/engine.h"

namespace evoconv {

/// Throws InputError if this build or this machine cannot train there.
void check_device(Device device);

/// The data must outlive the engine.
std::unique_ptr<Engine> make_engine(const Dataset& data, const Settings& settings, const Observer& observer,
                                    const CustomTrainer& trainer = {});

}  // namespace evoconv
