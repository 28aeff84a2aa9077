#include "evolve/strategy.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace evoconv {

std::int64_t Task::training_images() const {
  return std::reduce(class_counts.begin(), class_counts.end(), std::int64_t{0});
}

std::int64_t Task::images_in(double epochs) const {
  return std::max<std::int64_t>(1, std::llround(epochs * static_cast<double>(training_images())));
}

bool Task::is_skewed() const {
  constexpr int kSkewedRatio = 3;
  const int most = std::ranges::max(class_counts);
  return std::ranges::any_of(class_counts, [&](int count) { return count > 0 && most / count >= kSkewedRatio; });
}

}  // namespace evoconv
