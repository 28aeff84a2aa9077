#include "evolve/exact/scale.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace evoconv {

Scale scale_for(const ExactSettings& settings, const Task& task) {
  const auto training_images = static_cast<double>(task.training_images());
  const double full = settings.epochs * training_images;
  double images = full;
  Scale scale{settings.population, 0, 0,
              settings.validation_images > 0 ? settings.validation_images : task.validation_images};
  if (settings.fit_to_time && task.has_clock()) {
    // A typical core, on the networks of a short search. Filters and maps both grow with the image.
    const double images_per_second = 5e4 * std::pow(784 / static_cast<double>(task.input.image.size()), 1.5);
    const double affordable = task.seconds * task.all_threads * images_per_second;
    const ExactSettings defaults;
    if (settings.epochs == defaults.epochs) images = std::min(full, std::max(3 * std::sqrt(affordable), 1000.0));
    if (settings.population == defaults.population) {
      scale.population = static_cast<int>(std::clamp<double>(affordable / images / 300, 4, settings.population));
    }
    if (settings.validation_images == 0 && images < full) {
      scale.validation_images =
          static_cast<int>(std::min<double>(task.validation_images, std::max(images / 4, 1000.0)));
    }
  }
  scale.images = std::max<std::int64_t>(1, std::llround(images));
  scale.period = std::max<std::int64_t>(1, std::llround(training_images * images / full));
  if (!task.is_resumed && (images < full || scale.population < settings.population)) {
    task.note(
        fmt::format("To fit the time: population {}, {:.2g} epochs a candidate on a schedule compressed to match, and "
                    "{} validation "
                    "images. --set exact.fit_to_time=false keeps the full scale.",
                    scale.population, images / training_images, scale.validation_images));
  }
  return scale;
}

}  // namespace evoconv
