// How a layered search spends its time.
#pragma once

#include "evolve/layered/layered.h"
#include "evolve/layered/space.h"

namespace evoconv {

/// Seeds train for this many candidates' time. They differ the most, and the shape that starts fastest seldom ends
/// best.
inline constexpr double kSeedLength = 4;

/// Pruning loses the least in many small steps, so its children are this many candidates long.
inline constexpr double kPruningLength = 0.4;

inline constexpr double kSmallestFinalShare = 0.1;

/// Effort a second on a modest machine. The probe measures the real figure.
double nominal_speed(const Task& task);

/// The size of the probe: a small network, trained first, that measures the speed and tries the augmentations.
Envelope probe_envelope(const Task& task);
std::int64_t probe_images(const Task& task, double effort);

/// The size at which networks end best, given the `capacity` left (in effort, or kNoClock), the data and the limits.
Envelope search_envelope(const LayeredSettings& settings, const Task& task, double capacity);

/// Beyond so many, training gains little.
double useful_images(const LayeredSettings& settings, const Task& task);

double candidate_seconds(const LayeredSettings& settings, double images_per_second);

/// Of the jobs between a search and its final training.
double side_job_seconds(const LayeredSettings& settings, const Task& task, double images_per_second);

/// The time that training one network could not use, less what the jobs after the search take. It may be none.
double search_seconds(const LayeredSettings& settings, const Task& task, double seconds_left, double images_per_second);

/// How long the winner and the best seed are each trained anew, to measure the search's gain.
double duel_images(const LayeredSettings& settings, const Task& task, double seconds_left, double images_per_second);

}  // namespace evoconv
