#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "evolve/convneat/breeding.h"
#include "evolve/single_training.h"
#include "evolve/state_json.h"

namespace evoconv::convneat {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Individual, id, genome, weights, fitness, origin, parents)

namespace {

struct State {
  int population = 0;
  int children = 0;
  int generations = 0;  ///< 0 is no limit
  std::int64_t images = 0;

  JobId next_job = 0;
  int generation = 0;
  int asked = 0;                      ///< in this generation
  std::vector<Individual> parents{};  ///< fittest first
  std::vector<Individual> trained{};
  std::map<JobId, Individual> pending{};
  OperatorCounts counts{};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(State, population, children, generations, images, next_job, generation, asked,
                                   parents, trained, pending, counts)

/// At the paper's scale, or a smaller one if the time would end in the first generations.
State first_state(const ConvneatSettings& settings, const Task& task) {
  State state{settings.population, settings.children, settings.generations};
  double epochs = settings.epochs;
  if (settings.fit_to_time && task.has_clock()) {
    const ConvneatSettings paper;
    // A typical core, on the networks of a late generation.
    const double affordable =
        task.seconds * task.all_threads * 5e4 * 784 / static_cast<double>(task.input.image.size());
    const double share =
        affordable / (static_cast<double>(task.images_in(paper.epochs)) * paper.population * paper.generations);
    // Complexity comes only with generations, so the other two shrink by more than the share.
    if (share < 1 && state.population == paper.population)
      state.population = std::max(4, static_cast<int>(paper.population * std::pow(share, 0.6)));
    if (share < 1 && epochs == paper.epochs) epochs *= std::pow(share, 0.75);
    if (share < 1 && state.generations == paper.generations) state.generations = 0;
    if (!task.is_resumed && (state.population != settings.population || epochs != settings.epochs)) {
      task.note(
          fmt::format("To fit the time: population {}, and {:.2g} epochs a child. --set convneat.fit_to_time=false "
                      "keeps the full scale.",
                      state.population, epochs));
    }
  }
  if (state.children == 0) state.children = state.population;
  state.images = task.images_in(epochs);
  return state;
}

class Search final : public Strategy {
 public:
  Search(ConvneatSettings settings, Task task)
      : settings_(std::move(settings)),
        task_(std::move(task)),
        breeder_(settings_, task_),
        state_(first_state(settings_, task_)) {
    if (task_.metric == Metric::automatic) task_.metric = Metric::loss;
    state_.parents = {breeder_.founder()};
  }

  Answer ask(const Budget& budget) override {
    if (budget.evaluations_left < kUncounted / 2 && state_.generations == ConvneatSettings().generations)
      state_.generations = 0;
    if (budget.evaluations_left <= 0 || (state_.generations > 0 && state_.generation >= state_.generations))
      return Done();
    if (state_.asked == state_.children) return Wait();
    const JobId id = state_.next_job++;
    Random random(task_.seed, Stream::breeding, id);
    // The first parents differ only in their random weights, which each child draws for itself.
    const Individual& parent = state_.parents[state_.asked++ % state_.parents.size()];
    Individual child = breeder_.child_of(parent, random.pick(state_.parents), random);
    child.id = id;
    Job job{.id = id,
            .network = {breeder_.lower(child.genome), std::exchange(child.weights, {})},
            .recipe = settings_.recipe,
            .seed = random.seed(),
            .end = state_.images,
            .scoring = {task_.validation_images, task_.training_images(), task_.metric}};
    job.recipe.length = state_.images;
    job.recipe.period = task_.training_images();
    state_.pending.emplace(id, std::move(child));
    return Order{std::move(job)};
  }

  std::optional<Candidate> tell(Result result) override {
    Individual child = std::move(state_.pending.at(result.id));
    state_.pending.erase(result.id);
    count_child(state_.counts, child.origin, &OperatorCount::generated);
    std::optional<Candidate> candidate;
    if (result.validation) {
      child.weights = std::move(result.weights);
      child.fitness =
          task_.metric == Metric::loss ? result.validation->mean_loss() : result.validation->fitness(task_.metric);
      candidate = {result.id, breeder_.model(child), *result.validation, child.fitness, child.origin, child.parents};
      state_.trained.push_back(std::move(child));
    }
    if (state_.asked == state_.children && state_.pending.empty()) select();
    for (const Individual& parent : state_.parents) {
      if (candidate && parent.id >= 0) candidate->population.push_back(parent.id);
    }
    return candidate;
  }

  void lose(JobId id) override { tell({.id = id, .failure = "lost"}); }

  void reopen() override {
    if (state_.generation >= state_.generations) state_.generations = 0;
  }

  [[nodiscard]] Json save() const override { return {{"state", state_}, {"next_id", breeder_.next_id}}; }

  void restore(const Json& state) override {
    state.at("state").get_to(state_);
    state.at("next_id").get_to(breeder_.next_id);
  }

  [[nodiscard]] std::vector<Candidate> population() const override {
    std::vector<Candidate> all;
    for (const Individual& one : state_.parents) {
      if (one.id >= 0) all.push_back({one.id, breeder_.model(one), {}, one.fitness, one.origin, one.parents});
    }
    return all;
  }

  [[nodiscard]] Json summary() const override {
    double best = state_.parents[0].fitness;
    for (const Individual& child : state_.trained) best = std::min(best, child.fitness);
    const bool is_known = task_.metric == Metric::loss && best != kUnfit && best > 0;
    return {{"operators", state_.counts},
            {"generations", state_.generation},
            {"fitness", is_known ? Json(1 / (best * best)) : Json()}};
  }

 private:
  /// The fittest of parents and children together survive.
  void select() {
    std::vector<Individual>& all = state_.parents;
    if (!state_.trained.empty()) std::erase_if(all, [](const Individual& parent) { return parent.id < 0; });
    std::ranges::move(state_.trained, std::back_inserter(all));
    std::ranges::sort(all, {}, [](const Individual& one) { return std::pair(one.fitness, one.id); });
    all.resize(std::min(count_of(all), state_.population));
    for (const Individual& survivor : all) {
      if (survivor.id >= state_.next_job - state_.children)
        count_child(state_.counts, survivor.origin, &OperatorCount::inserted);
    }
    state_.trained.clear();
    state_.asked = 0;
    ++state_.generation;
  }

  ConvneatSettings settings_;
  Task task_;
  Breeder breeder_;
  State state_;
};

}  // namespace
}  // namespace evoconv::convneat

namespace evoconv {

std::unique_ptr<Strategy> convneat_search(const ConvneatSettings& settings, Task task) {
  return std::make_unique<convneat::Search>(settings, std::move(task));
}

std::unique_ptr<Strategy> convneat_training(const ConvneatSettings& settings, Task task, double epochs) {
  const convneat::Breeder breeder(settings, task);
  convneat::Individual individual = breeder.founder();
  Random random(task.seed, Stream::weights);
  breeder.complete(individual, random);
  Model model = breeder.model(individual);
  return single_training(std::move(model), settings.recipe, std::move(task), epochs);
}

}  // namespace evoconv
