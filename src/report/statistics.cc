#include "report/statistics.h"

#include <array>
#include <cmath>
#include <numeric>

namespace evoconv {
namespace {

constexpr double kNormal = 1.959964;

double student(std::size_t freedom) {
  constexpr std::array kFew{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306};
  const auto degrees = static_cast<double>(freedom);
  // Cornish and Fisher's series.
  return freedom <= kFew.size() ? kFew[freedom - 1] : kNormal + 2.3723 / degrees + 2.8225 / (degrees * degrees);
}

}  // namespace

Interval share_interval(double share, double images) {
  const double prior = kNormal * kNormal / images;
  const double centre = (share + prior / 2) / (1 + prior);
  const double reach = std::sqrt(prior * share * (1 - share) + prior * prior / 4) / (1 + prior);
  return {std::max(centre - reach, 0.0), std::min(centre + reach, 1.0)};
}

double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

std::optional<Interval> mean_interval(std::span<const double> values) {
  if (values.size() < 2) return std::nullopt;
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const double reach =
      student(values.size() - 1) * std::sqrt(squares / static_cast<double>(values.size() * (values.size() - 1)));
  return Interval{mean - reach, mean + reach};
}

}  // namespace evoconv
