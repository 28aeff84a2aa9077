#include <numeric>

#include "api/prepare.h"
#include "base/arithmetic.h"
#include "base/error.h"
#include "engine/cpu/cpu.h"
#include "engine/predictor.h"
#include "readers/images/file_list.h"
#include "readers/unlabelled.h"

namespace evoconv {

void predict(const PredictRequest& request, const std::function<void(const Predictions&)>& use,
             const Observer& observer) {
  const Model model = load_model(model_file(request.model));
  const Settings settings = resolve(request.options, model);
  const std::vector<float> weights = WeightLayout(model.network.graph).flatten(model.network.weights);
  ThreadPool pool(settings.thread_count());
  Predictor predictor(model.network.graph, cpu::backend(), pool, settings.thread_count());
  std::int64_t used = 0;
  std::int64_t skipped = 0;
  for_each_batch(request.paths, preparer_of(model, settings), read_options(settings, observer),
                 [&](const UnlabelledBatch& batch) {
                   for (const SkippedFile& file : batch.skipped) observer.note(skip_note(file));
                   skipped += count_of(batch.skipped);
                   used += batch.images.count();
                   std::vector<int> indices(batch.images.count());
                   std::iota(indices.begin(), indices.end(), 0);
                   std::vector<float> scores = predictor.logits(weights, batch.images, indices);
                   for (const int index : indices)
                     softmax(std::span(scores).subspan(index * model.classes.size(), model.classes.size()));
                   if (!indices.empty()) use({model.classes, batch.names, scores});
                 });
  if (static_cast<double>(skipped) > kMostSkipped * static_cast<double>(used + skipped)) {
    refuse("{} of the {} files cannot be used; each is listed above", skipped, used + skipped);
  }
}

}  // namespace evoconv
