// How a layered search spends its time.
#pragma once

#include "evolve/layered/layered.h"
#include "evolve/layered/space.h"

namespace evoconv {

/// The size of the probe: a small network, trained first, that measures the speed and tries the augmentations.
Envelope probe_envelope(const Task& task);
std::int64_t probe_images(const Task& task, double effort);

/// The size at which networks end best, given the `capacity` left (in effort, or kNoClock), the data and the limits.
Envelope search_envelope(const LayeredSettings& settings, const Task& task, double capacity);

/// The share of the time that training one network on `affordable_images` could not use, and the search can.
double search_share(const LayeredSettings& settings, const Task& task, double affordable_images);

/// The recipe for a schedule of that many images.
Recipe recipe_for(const LayeredSettings& settings, const Task& task, double images);

}  // namespace evoconv
