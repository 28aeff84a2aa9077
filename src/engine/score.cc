#include "engine/score.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"

namespace evoconv {
namespace {

/// The variance of a hit rate, kept above zero when there is no miss.
double rate_variance(double correct, double images) {
  const double rate = (correct + 1) / (images + 2);
  return rate * (1 - rate) / images;
}

int classes_present(const Score& score) {
  return static_cast<int>(std::ranges::count_if(score.images, [](int images) { return images > 0; }));
}

}  // namespace

int Score::count() const { return std::reduce(images.begin(), images.end()); }

double Score::accuracy() const { return std::reduce(correct.begin(), correct.end(), 0.0) / count(); }

double Score::balanced_accuracy() const {
  double recalls = 0;
  for (int label = 0; label < count_of(images); ++label) {
    if (images[label] > 0) recalls += static_cast<double>(correct[label]) / images[label];
  }
  return recalls / classes_present(*this);
}

double Score::baseline() const { return static_cast<double>(std::ranges::max(images)) / count(); }

double Score::fitness(Metric metric) const {
  if (metric == Metric::loss) return loss;
  const double tie_break = 1e-3 / count() * mean_loss() / (1 + mean_loss());
  return 1 - (metric == Metric::balanced ? balanced_accuracy() : accuracy()) + tie_break;
}

double Score::noise(Metric metric) const {
  // Each image's loss varies by about its own size.
  if (metric == Metric::loss) return loss / std::sqrt(count());
  if (metric != Metric::balanced) return std::sqrt(rate_variance(accuracy() * count(), count()));
  double variance = 0;
  for (int label = 0; label < count_of(images); ++label) {
    if (images[label] > 0) variance += rate_variance(correct[label], images[label]);
  }
  return std::sqrt(variance) / classes_present(*this);
}

double softmax(std::span<float> logits) {
  const float top = std::ranges::max(logits);
  float sum = 0;
  for (float& logit : logits) {
    logit = std::exp(logit - top);
    sum += logit;
  }
  for (float& logit : logits) logit /= sum;
  return double{top} + std::log(sum);
}

Score score_logits(std::span<const float> logits, std::span<const int> labels, int classes) {
  Score score{0, std::vector<int>(classes), std::vector<int>(classes)};
  std::vector<float> probabilities(classes);
  for (const int label : labels) {
    const auto row = logits.first(classes);
    logits = logits.subspan(classes);
    // Relative to the right class, since beside huge logits the logarithm would be rounded away, and the loss be 0.
    std::ranges::transform(row, probabilities.begin(), [&](float logit) { return logit - row[label]; });
    score.loss += softmax(probabilities);
    ++score.images[label];
    if (std::ranges::max_element(row) - row.begin() == label) ++score.correct[label];
  }
  return score;
}

}  // namespace evoconv
