#include "evolve/layered/budgeting.h"

#include <algorithm>
#include <cmath>

#include "evolve/layered/effort.h"

namespace evoconv {
namespace {

/// In candidates.
constexpr double kDuelLength = 3;
constexpr double kProbeEffort = 60e3;
constexpr double kUntimedEffort = 250e3;

}  // namespace

double nominal_speed(const Task& task) {
  constexpr double kCoreSpeed = 2e9;
  return kCoreSpeed * std::min(task.threads, 4);
}

Envelope probe_envelope(const Task& task) { return {task.limits, kProbeEffort + 1.5 * input_effort(task.input.image)}; }

std::int64_t probe_images(const Task& task, double effort) {
  constexpr double kShare = 0.06;
  constexpr double kShortestProbe = 0.25;
  const double wanted = std::min(100e3, 60.0 * static_cast<double>(task.training_images()));
  return std::llround(
      std::max(1.0, std::min(wanted, std::max(kShare * task.seconds, kShortestProbe) * nominal_speed(task) / effort)));
}

Envelope search_envelope(const LayeredSettings& settings, const Task& task, double capacity) {
  // More time is best spent half on a larger network and half on more images.
  constexpr double kBalance = 0.55;
  double effort = capacity == kNoClock ? kUntimedEffort : std::sqrt(kBalance * capacity);
  effort = settings.effort > 0 ? settings.effort : effort + input_effort(task.input.image);
  // Few images cannot fill many weights.
  const std::int64_t useful_weights = 30000 + 20 * task.training_images() + 256 * std::ssize(task.classes);
  const std::int64_t weights = task.limits.weights > 0 ? std::min(task.limits.weights, useful_weights) : useful_weights;
  return {{weights, task.limits.macs, task.limits.ram, task.limits.flash}, effort};
}

double useful_images(const LayeredSettings& settings, const Task& task) {
  constexpr double kFewestUsefulImages = 200e3;
  return std::max(settings.saturation_epochs * static_cast<double>(task.training_images()), kFewestUsefulImages);
}

double candidate_seconds(const LayeredSettings& settings, double images_per_second) {
  return static_cast<double>(settings.candidate_images) / images_per_second;
}

double side_job_seconds(const LayeredSettings& settings, const Task& task, double images_per_second) {
  // The last candidates and the duel each run on one thread while others idle.
  const double candidate = candidate_seconds(settings, images_per_second);
  return (1 + kDuelLength) * candidate * task.threads + settings.front_share * task.seconds;
}

double search_seconds(const LayeredSettings& settings, const Task& task, double seconds_left,
                      double images_per_second) {
  constexpr double kFewestCandidates = 12 + 3 * kSeedLength;
  constexpr double kMostUsefulMachines = 2;  // generations follow each other, however many there are
  const double candidate = candidate_seconds(settings, images_per_second);
  const double final = std::max(useful_images(settings, task) / images_per_second, kSmallestFinalShare * seconds_left);
  const double seconds = seconds_left - side_job_seconds(settings, task, images_per_second) - final;
  const double machines = std::clamp(1.0 * task.all_threads / task.threads, 1.0, kMostUsefulMachines);
  return seconds * machines >= kFewestCandidates * candidate ? seconds : 0;
}

double duel_images(const LayeredSettings& settings, const Task& task, double seconds_left, double images_per_second) {
  constexpr double kLargestShare = 0.2;
  const double affordable = kLargestShare * seconds_left * images_per_second / std::max(task.threads, 2);
  return std::min(kDuelLength * static_cast<double>(settings.candidate_images), affordable);
}

}  // namespace evoconv
