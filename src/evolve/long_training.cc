#include "evolve/long_training.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"

namespace evoconv {
namespace {

/// Without a clock, a job is at most this many batches and operations, so that little is lost with it.
constexpr std::int64_t kBatchesInSlice = 1000;
constexpr std::int64_t kFlopsInSlice = 500'000'000'000;
constexpr double kLongestSlice = 20;
constexpr double kFirstShare = 0.05;
/// The last job is short, so that an error in the speed hardly moves the end.
constexpr double kLastShare = 0.06;

}  // namespace

void LongTraining::plan(Job& job, std::int64_t most_images, double seconds_left) {
  const std::int64_t batch = job.recipe.batch;
  const auto images_in = [&](double seconds) {
    return std::max<std::int64_t>(1, std::llround(seconds * images_per_second / static_cast<double>(batch))) * batch;
  };
  most_images = std::max(most_images, seen + 1);  // a resumed run may have a smaller budget
  length = most_images;
  std::int64_t slice = std::clamp<std::int64_t>(kFlopsInSlice / (1 + cost_of(network.graph).training_flops * batch), 1,
                                                kBatchesInSlice) *
                       batch;
  if (seconds_left != kNoClock) {
    const double spent = static_cast<double>(seen) / images_per_second;
    const double shortest = std::max(kLastShare * std::min(spent, 4 * kLongestSlice), 10 * scoring_seconds);
    const bool is_last = seen > 0 && seconds_left < 2 * shortest;
    length = std::min(length, seen + images_in(seconds_left - (is_last ? 0 : 2 * scoring_seconds)));
    slice = is_last ? length : images_in(std::min(seconds_left * (seen == 0 ? kFirstShare : 0.5), kLongestSlice));
    if (seen == 0) length = std::min(most_images, std::max(length, 2 * slice));
  }
  job.network = network;
  job.state = state;
  job.is_slice = true;
  job.recipe.length = length;
  job.begin = seen;
  job.end = std::min(length, seen + slice);
  is_busy = true;
}

void LongTraining::absorb(Result& result) {
  is_busy = false;
  has_failed = !result.validation;
  if (!result.validation) return;
  images_per_second = static_cast<double>(result.end - seen) / std::max(result.training_seconds, 1e-6);
  scoring_seconds = result.seconds_per_scored_image * result.validation->count();
  seen = result.end;
  state = std::move(result.state);
  network.weights = std::move(result.weights);
}

}  // namespace evoconv
