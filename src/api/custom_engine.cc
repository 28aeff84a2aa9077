#include "api/custom_engine.h"

#include "base/stopwatch.h"
#include "engine/job_json.h"
#include "network/network_json.h"

namespace evoconv {

Result CustomEngine::run(Job job) const {
  TrainingJob theirs{job.network.graph,
                     {},
                     recipe_json(job.recipe),
                     job.begin,
                     job.end,
                     job.seed,
                     job.threads,
                     job.stop,
                     data_.images.pixels,
                     data_.images.labels,
                     data_[Split::train]};
  Weights& weights = job.network.weights;
  for (const Weights::Entry& entry : weights.entries()) {
    const std::span<const float> values = weights[entry].values;
    theirs.weights[entry.key.name()].assign(values.begin(), values.end());
  }
  const Stopwatch clock;
  trainer_(theirs);
  const double seconds = clock.seconds();
  for (const Weights::Entry& entry : weights.entries()) {
    const std::vector<float>& values = theirs.weights[entry.key.name()];
    if (std::ssize(values) != entry.shape.volume()) refuse("the trainer changed the size of {}", entry.key.name());
    std::ranges::copy(values, weights[entry].values.begin());
  }
  job.begin = job.end;
  Result result = host_.run(std::move(job));
  result.training_seconds = seconds;
  return result;
}

}  // namespace evoconv
