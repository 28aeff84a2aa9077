#pragma once

#include <optional>
#include <span>

namespace evoconv {

/// A 95% confidence interval.
struct Interval {
  double low = 0;
  double high = 0;
};

/// Wilson's, of a share of that many images.
Interval share_interval(double share, double images);

double mean_of(std::span<const double> values);

/// Student's, of the mean. There is none for one value.
std::optional<Interval> mean_interval(std::span<const double> values);

}  // namespace evoconv
