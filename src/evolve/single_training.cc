#include "evolve/single_training.h"

#include <cmath>

#include "base/arithmetic.h"
#include "evolve/state_json.h"

namespace evoconv {
namespace {

class SingleTraining final : public Strategy {
 public:
  SingleTraining(Model model, const Recipe& recipe, Task task, double epochs)
      : task_(std::move(task)), recipe_(recipe), model_(std::move(model)), training_{.network = model_.network} {
    if (!task_.limits.allow(model_.network.graph)) refuse("the model is over the size limit");
    recipe_.period = task_.training_images();
    if (epochs > 0) most_images_ = task_.images_in(epochs);
    if (task_.metric == Metric::automatic) task_.metric = Metric::loss;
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
    model_.network = training_.network;
    return Candidate{result.id, model_, *result.validation, result.validation->fitness(task_.metric), "training"};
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
  Model model_;
  std::int64_t most_images_ = kUncounted;
  LongTraining training_;
  JobId next_id_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> single_training(Model model, const Recipe& recipe, Task task, double epochs) {
  return std::make_unique<SingleTraining>(std::move(model), recipe, std::move(task), epochs);
}

}  // namespace evoconv
