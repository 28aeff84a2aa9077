#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "evolve/exact/exact.h"
#include "evolve/exact/space.h"
#include "evolve/state_json.h"

namespace evoconv {
namespace {

class ExactTraining final : public Strategy {
 public:
  ExactTraining(const ExactSettings& settings, Task task, double epochs)
      : task_(std::move(task)), recipe_(settings.recipe) {
    recipe_.period = task_.training_images();
    if (epochs > 0)
      most_images_ = std::max<std::int64_t>(1, std::llround(epochs * static_cast<double>(recipe_.period)));
    if (task_.metric == Metric::automatic) task_.metric = Metric::loss;
    const ExactSpace space(settings, task_);
    Breeder breeder(settings.breeding, space, task_.limits);
    Random random(task_.seed, Stream::weights);
    auto child = breeder.raise(breeder.adopt(task_), random);
    if (!child) refuse("the model is over the size limit");
    training_.child = std::move(*child);
  }

  Answer ask(const Budget& budget) override {
    if (training_.is_busy) return Wait();
    if (training_.is_finished()) return Done();
    Job job{.id = next_id_++,
            .recipe = recipe_,
            .seed = task_.seed,
            .scoring = {.images = task_.validation_images},
            .threads = budget.free_threads};
    training_.plan(job, most_images_, budget.seconds_left);
    if (recipe_.schedule == Schedule::geometric) {
      // Whole epochs, so that the best one can be kept; several if each is too short to be worth a job.
      constexpr std::int64_t kShortestJob = 5000;
      job.end = std::min(training_.length, round_up(job.begin + kShortestJob, recipe_.period));
    }
    return Order{std::move(job), training_.seen == 0};
  }

  std::optional<Candidate> tell(Result result) override {
    training_.absorb(result);
    if (!result.validation) return std::nullopt;
    return Candidate{result.id, training_.child.model(task_, "exact"), *result.validation,
                     result.validation->fitness(task_.metric), "training"};
  }

  void lose(JobId /*id*/) override { training_.is_busy = false; }

  [[nodiscard]] Json save() const override { return {{"next_id", next_id_}, {"training", training_}}; }

  void restore(const Json& state) override {
    state.at("next_id").get_to(next_id_);
    state.at("training").get_to(training_);
  }

  [[nodiscard]] Json summary() const override {
    return {{"epochs", static_cast<double>(training_.seen) / static_cast<double>(recipe_.period)}};
  }

 private:
  Task task_;
  Recipe recipe_;
  std::int64_t most_images_ = kUncounted;
  LongTraining training_;
  JobId next_id_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> exact_training(const ExactSettings& settings, Task task, double epochs) {
  return std::make_unique<ExactTraining>(settings, std::move(task), epochs);
}

}  // namespace evoconv
