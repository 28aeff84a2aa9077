#include "evolve/exact/final_training.h"

#include <algorithm>

#include "evolve/augmentation_choice.h"
#include "evolve/exact/adaptation.h"

namespace evoconv {

Order FinalTraining::probe(JobId id, const Scale& scale, const ExactSettings& settings, const Task& task) {
  training.is_busy = true;
  Job job{.id = id,
          .network = training.network,
          .recipe = settings.recipe,
          .seed = task.seed,
          .end = scale.images / 4 + 1,
          .scoring = {.images = scale.validation_images}};
  job.recipe.length = job.end;
  job.recipe.period = task.training_images();
  if (settings.augment > 0) job.scoring.trials = augmentation_trials(task.input.image);
  return {std::move(job), false};
}

Order FinalTraining::next(JobId id, const Budget& budget, const ExactSettings& settings, const Task& task) {
  Job job{.id = id,
          .recipe = with_hyperparameters(settings.recipe, finalist.hyperparameters),
          .seed = task.seed,
          .scoring = {.images = task.validation_images},
          .threads = budget.free_threads};
  job.recipe.schedule = Schedule::linear;
  if (settings.augment > 0) job.recipe.augmentation = augmentation;
  if (training.seen == 0) task.note(training_note(training.network.graph, job.recipe.augmentation));
  training.plan(job, task.has_clock() ? kUncounted : task.images_in(settings.final_epochs), budget.seconds_left);
  return {std::move(job), training.seen == 0};
}

bool FinalTraining::absorb(Result& result, const ExactSettings& settings) {
  if (std::exchange(has_probed, true)) {
    training.absorb(result);
    return result.validation.has_value();
  }
  training.is_busy = false;
  if (result.validation) {
    training.images_per_second = static_cast<double>(result.end) / std::max(result.training_seconds, 1e-6);
    augmentation = weakened(harmless_augmentation(*result.validation, result.trials), settings.augment);
  }
  return false;
}

void FinalTraining::lose() {
  has_probed = true;
  training.is_busy = false;
}

}  // namespace evoconv
