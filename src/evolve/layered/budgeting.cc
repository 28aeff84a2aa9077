#include "evolve/layered/budgeting.h"

#include <algorithm>
#include <cmath>

#include "evolve/layered/effort.h"

namespace evoconv {
namespace {

/// Effort a second, of a modest core. The probe measures the real figure.
constexpr double kNominalSpeed = 1.5e9;
constexpr double kProbeEffort = 40e3;
constexpr double kUntimedEffort = 250e3;

}  // namespace

Envelope probe_envelope(const Task& task) { return {task.limits, kProbeEffort + 2 * input_effort(task.input.image)}; }

std::int64_t probe_images(const Task& task, double effort) {
  constexpr double kShare = 0.06;
  const double wanted = std::min(100e3, 60.0 * static_cast<double>(task.training_images()));
  return std::llround(std::max(1.0, std::min(wanted, kShare * task.seconds * task.threads * kNominalSpeed / effort)));
}

Envelope search_envelope(const LayeredSettings& settings, const Task& task, double capacity) {
  // More time is best spent half on a larger network and half on more images.
  constexpr double kBalance = 0.55;
  double effort = capacity == kNoClock ? kUntimedEffort : std::sqrt(kBalance * capacity);
  effort = settings.effort > 0 ? settings.effort : effort + input_effort(task.input.image);
  // Few images cannot fill many weights.
  const std::int64_t useful_weights = 30000 + 20 * task.training_images() + 256 * std::ssize(task.classes);
  const std::int64_t weights = task.limits.weights > 0 ? std::min(task.limits.weights, useful_weights) : useful_weights;
  return {{weights, task.limits.macs}, effort};
}

double search_share(const LayeredSettings& settings, const Task& task, double affordable_images) {
  constexpr double kFewestUsefulImages = 200e3;
  constexpr double kFewestCandidates = 12;
  constexpr double kLargestShare = 0.9;
  const double useful =
      std::max(settings.saturation_epochs * static_cast<double>(task.training_images()), kFewestUsefulImages);
  const double share = std::min(1 - useful / affordable_images, kLargestShare);
  return share * affordable_images >= kFewestCandidates * static_cast<double>(settings.candidate_images) ? share : 0;
}

Recipe recipe_for(const LayeredSettings& settings, const Task& task, double images) {
  Recipe recipe = settings.recipe;
  recipe.length = std::max<std::int64_t>(1, std::llround(images));
  recipe.period = task.training_images();
  const bool is_balanced = task.metric == Metric::balanced || (task.metric == Metric::automatic && task.is_skewed());
  if (is_balanced && recipe.balance == 0) recipe.balance = 1;
  return recipe;
}

}  // namespace evoconv
