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
  for (const auto& [key, tensor] : job.network.weights) theirs.weights[key.name()] = tensor.values;
  const Stopwatch clock;
  trainer_(theirs);
  const double seconds = clock.seconds();
  for (auto& [key, tensor] : job.network.weights) tensor.values = std::move(theirs.weights[key.name()]);
  job.begin = job.end;
  Result result = host_.run(std::move(job));
  result.training_seconds = seconds;
  return result;
}

}  // namespace evoconv
