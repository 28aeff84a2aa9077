#include <algorithm>
#include <cmath>
#include <map>

#include "evolve/exact/exact.h"
#include "evolve/exact/space.h"
#include "evolve/state_json.h"

namespace evoconv {
namespace {

/// What one candidate gets.
struct Scale {
  int population = 0;
  std::int64_t images = 0;
  std::int64_t period = 0;
  int validation_images = 0;
};

/// The paper's scale, or a smaller one if the time would end before evolution has done anything.
Scale scale_for(const ExactSettings& settings, const Task& task) {
  const auto training_images = static_cast<double>(task.training_images());
  const double full = settings.epochs * training_images;
  double images = full;
  Scale scale{settings.population, 0, 0,
              settings.validation_images > 0 ? settings.validation_images : task.validation_images};
  if (settings.fit_to_time && task.has_clock()) {
    // A typical core, on the networks of a short search. Filters and maps both grow with the image.
    const double images_per_second = 5e4 * std::pow(784 / static_cast<double>(task.input.image.size()), 1.5);
    const double affordable = task.seconds * task.threads * images_per_second;
    const ExactSettings defaults;
    if (settings.epochs == defaults.epochs) images = std::min(full, std::max(3 * std::sqrt(affordable), 1000.0));
    if (settings.population == defaults.population) {
      scale.population = static_cast<int>(std::clamp<double>(affordable / images / 300, 4, settings.population));
    }
    if (settings.validation_images == 0 && images < full) {
      scale.validation_images =
          static_cast<int>(std::min<double>(task.validation_images, std::max(images / 4, 1000.0)));
    }
  }
  scale.images = std::max<std::int64_t>(1, std::llround(images));
  scale.period = std::max<std::int64_t>(1, std::llround(training_images * images / full));
  if (images < full || scale.population < settings.population) {
    task.note(
        fmt::format("To fit the time: population {}, {:.2g} epochs a candidate on a schedule compressed to match, and "
                    "{} validation "
                    "images. --set exact.fit_to_time=false keeps the full scale.",
                    scale.population, images / training_images, scale.validation_images));
  }
  return scale;
}

BreedingSettings breeding_for(const ExactSettings& settings) {
  BreedingSettings breeding = settings.breeding;
  std::erase_if(breeding.operators, [&](const Operator& op) {
    return (op.family == Family::node && !settings.node_operators) ||
           (op.family == Family::pooling && !settings.pooling);
  });
  return breeding;
}

class ExactSearch final : public Strategy {
 public:
  ExactSearch(const ExactSettings& settings, Task task)
      : task_(std::move(task)),
        recipe_(settings.recipe),
        space_(settings, task_),
        breeder_(breeding_for(settings), space_, task_.limits, settings.most_resize),
        first_(first_child()),
        scale_(scale_for(settings, task_)),
        population_(scale_.population) {
    recipe_.length = scale_.images;
    recipe_.period = scale_.period;
    if (task_.metric == Metric::automatic) task_.metric = Metric::loss;
  }

  Answer ask(const Budget& budget) override {
    if (budget.evaluations_left <= 0) return Done();
    const JobId id = next_id_++;
    Random random(task_.seed, Stream::breeding, id);
    // Tight size limits can leave too few structures ever to fill the population.
    const bool is_founding = !population_.is_full() && id < JobId{4} * scale_.population;
    Child child = id == 0 ? first_ : is_founding ? founder(random) : breeder_.breed(population_.members(), random);
    child.member.id = id;
    if (is_founding) population_.insert(child.member);  // a placeholder, until its result replaces it

    Job job{.id = id,
            .network = child.network(),
            .recipe = recipe_,
            .seed = random.seed(),
            .end = scale_.images,
            .scoring = {scale_.validation_images, task_.training_images(), task_.metric}};
    pending_.emplace(id, std::move(child));
    return Order{std::move(job)};
  }

  std::optional<Candidate> tell(Result result) override {
    Child child = std::move(pending_.at(result.id));
    pending_.erase(result.id);
    Member& member = child.member;
    if (result.validation) {
      child.learn(std::move(result.weights));
      member.fitness = result.validation->fitness(task_.metric);
    }
    breeder_.record(member.origin, result.validation && population_.insert(member));
    if (!result.validation) return std::nullopt;
    return Candidate{result.id,     child.model(task_, "exact"), *result.validation, member.fitness, member.origin,
                     member.parents};
  }

  void lose(JobId id) override { pending_.erase(id); }

  [[nodiscard]] Json save() const override {
    return {{"next_id", next_id_}, {"breeder", breeder_}, {"population", population_}, {"pending", pending_}};
  }

  void restore(const Json& state) override {
    population_ = Population(scale_.population);
    state.at("next_id").get_to(next_id_);
    state.at("breeder").get_to(breeder_);
    state.at("population").get_to(population_);
    state.at("pending").get_to(pending_);
  }

  [[nodiscard]] Json summary() const override { return {{"operators", breeder_.counts}}; }

 private:
  Child first_child() {
    const int classes = static_cast<int>(task_.classes.size());
    const Member member =
        task_.start ? breeder_.adopt(task_)
                    : Member{.genome = space_.minimal_genome(breeder_.innovations, classes), .origin = "minimal"};
    Random random(task_.seed, Stream::weights);
    if (auto child = breeder_.raise(member, random)) return std::move(*child);
    const Cost cost = cost_of(space_.lower(member.genome).value_or(Graph()));
    refuse("the size limit is too small: the search starts from {} weights and {} multiply-adds", cost.weights,
           cost.macs);
  }

  /// A mutation of a random member, trained or not, with new weights unless the search continues from a model.
  Child founder(Random& random) {
    Member parent = random.pick(population_.members());
    if (!task_.start) parent.weights.clear();
    return breeder_.mutate(parent, random);
  }

  Task task_;
  Recipe recipe_;
  ExactSpace space_;
  Breeder breeder_;
  Child first_;
  Scale scale_;
  Population population_;
  std::map<JobId, Child> pending_;
  JobId next_id_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> exact_search(const ExactSettings& settings, Task task) {
  return std::make_unique<ExactSearch>(settings, std::move(task));
}

}  // namespace evoconv
