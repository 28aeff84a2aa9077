#include <algorithm>

#include "evolve/exact/adaptation.h"
#include "evolve/exact/final_training.h"
#include "evolve/exact/innovation_sweep.h"
#include "evolve/exact/scale.h"
#include "evolve/exact/space.h"
#include "evolve/single_training.h"
#include "evolve/state_json.h"

namespace evoconv {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scale, population, images, period, validation_images)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InnovationSweep, first_job, first_gene, seen)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FinalTraining, finalist, training, augmentation, has_probed)

namespace {

struct State {
  Scale scale{};
  JobId next_id = 0;
  std::int64_t results = 0;
  std::map<JobId, Child> pending{};
  std::set<JobId> aside{};  ///< out too, but their children are with the search
  InnovationSweep sweep{};
  OperatorGains gains{};
  bool is_evolving = true;
  FinalTraining final{};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(State, scale, next_id, results, pending, aside, sweep, gains, is_evolving, final)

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
  ExactSearch(ExactSettings settings, Task task)
      : settings_(std::move(settings)),
        task_(std::move(task)),
        space_(settings_, task_),
        breeder_(breeding_for(settings_), space_, task_.limits, settings_.most_resize),
        first_(first_child()),
        state_{scale_for(settings_, task_)},
        population_(state_.scale.population) {
    if (task_.metric == Metric::automatic) task_.metric = Metric::loss;
  }

  Answer ask(const Budget& budget) override {
    if (state_.is_evolving) {
      if (!is_time_for_final_training(budget)) return budget.evaluations_left > 0 ? Answer(evolve(budget)) : Done();
      return oldest_job() < state_.next_id ? Answer(Wait()) : begin_final_training();
    }
    FinalTraining& final = state_.final;
    if (final.training.is_busy) return Wait();
    return final.training.is_finished() ? Answer(Done()) : final.next(state_.next_id++, budget, settings_, task_);
  }

  std::optional<Candidate> tell(Result result) override {
    if (state_.is_evolving) return admit(std::move(result));
    FinalTraining& final = state_.final;
    if (!final.absorb(result, settings_)) return std::nullopt;
    Candidate made = candidate(result, final.finalist, final.training.network);
    final.finalist.id = made.id;
    final.finalist.fitness = made.fitness;
    return made;
  }

  void lose(JobId id) override {
    if (!state_.is_evolving) state_.final.lose();
    state_.pending.erase(id);
    state_.aside.erase(id);
  }

  [[nodiscard]] bool are_jobs_overdue(double seconds_left) const override {
    return state_.is_evolving && is_time_for_final_training({.seconds_left = seconds_left});
  }

  /// The weights of unexpressed genes would be most of a memo, so a child that stays gets them from its kin instead.
  Bytes put_aside(JobId id) override {
    auto entry = state_.pending.extract(id);
    if (entry.empty()) return {};
    state_.aside.insert(id);
    entry.mapped().member.weights = {};
    return encode_child(entry.mapped());
  }

  void take_back(JobId id, ByteView memo) override {
    if (state_.aside.contains(id)) state_.pending.emplace(id, decode_child(memo));
  }

  void reopen() override {
    if (std::exchange(state_.is_evolving, true)) return;
    FinalTraining final = std::exchange(state_.final, {});
    final.finalist.weights = std::move(final.training.network.weights);
    insert(std::move(final.finalist));
  }

  [[nodiscard]] Json save() const override {
    return {{"state", state_}, {"breeder", breeder_}, {"population", population_}};
  }

  void restore(const Json& state) override {
    state.at("state").get_to(state_);
    state.at("breeder").get_to(breeder_);
    population_ = Population(state_.scale.population);
    state.at("population").get_to(population_);
  }

  [[nodiscard]] std::vector<Candidate> population() const override {
    return breeder_.candidates(population_, task_, settings_.strategy);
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
    refuse("the size limit is too small: the search starts from {}",
           task_.limits.describe(space_.lower(member.genome).value_or(Graph())));
  }

  [[nodiscard]] JobId oldest_job() const {
    return std::min(state_.pending.empty() ? state_.next_id : state_.pending.begin()->first,
                    state_.aside.empty() ? state_.next_id : *state_.aside.begin());
  }

  [[nodiscard]] bool is_time_for_final_training(const Budget& budget) const {
    const bool has_finalist = !population_.members().empty() && population_.members()[0].fitness != kUnfit;
    return settings_.final_share > 0 && has_finalist && budget.evaluations_left > 0 &&
           (budget.evaluations_left == 1 ||
            (task_.has_clock() && budget.seconds_left <= settings_.final_share * task_.seconds));
  }

  Order evolve(const Budget& budget) {
    state_.sweep.advance(breeder_.innovations, population_, oldest_job(), state_.next_id);
    breeder_.hands_on_dormant_weights = state_.aside.empty();
    const JobId id = state_.next_id++;
    Random random(task_.seed, Stream::breeding, id);
    const Scale& scale = state_.scale;
    if (settings_.adaptive_rates) {
      const auto asked = static_cast<double>(id);
      const double by_time =
          task_.has_clock() ? (1 - budget.seconds_left / task_.seconds) / (1 - settings_.final_share) : 0;
      const double progress =
          std::clamp(std::max(by_time, asked / (asked + static_cast<double>(budget.evaluations_left))), 0.0, 1.0);
      breeder_.weights = adapted_weights(breeder_.operators(), state_.gains, progress);
    }
    // Tight size limits can leave too few structures ever to fill the population.
    const bool is_founding = !population_.is_full() && id < JobId{4} * scale.population;
    Child child = id == 0 ? first_ : is_founding ? founder(random) : breeder_.breed(population_.members(), random);
    child.member.id = id;
    if (settings_.simplex) {
      constexpr std::int64_t kBurnIn = 10;
      child.member.hyperparameters = state_.results < kBurnIn * scale.population
                                         ? random_hyperparameters(settings_.recipe, random)
                                         : simplex_hyperparameters(population_.members(), settings_.recipe, random);
    }
    if (is_founding) insert(child.member);  // a placeholder, until its result replaces it
    Job job{.id = id,
            .network = child.network(),
            .recipe = with_hyperparameters(settings_.recipe, child.member.hyperparameters),
            .seed = random.seed(),
            .end = scale.images,
            .scoring = {scale.validation_images, task_.training_images(), task_.metric}};
    job.recipe.length = scale.images;
    job.recipe.period = scale.period;
    state_.pending.emplace(id, std::move(child));
    return {std::move(job)};
  }

  /// A mutation of a random member, trained or not, with new weights unless the search continues from a model.
  Child founder(Random& random) {
    Member parent = random.pick(population_.members());
    if (!task_.start) parent.weights = {};
    return breeder_.mutate(parent, random);
  }

  bool insert(Member member) {
    state_.sweep.see(member.genome);
    return population_.insert(std::move(member));
  }

  std::optional<Candidate> admit(Result result) {
    Child child = std::move(state_.pending.at(result.id));
    state_.pending.erase(result.id);
    const bool is_crowded = !state_.aside.empty();
    state_.aside.erase(result.id);
    ++state_.results;
    Member& member = child.member;
    // A copy of this run may have given the id to another job.
    if (is_crowded && !WeightLayout(child.graph).fits(result.weights)) result.validation.reset();
    if (result.validation) member.fitness = result.validation->fitness(task_.metric);
    bool inserted = false;
    if (result.validation && population_.has_room_for(member.fitness)) {
      child.learn(result.weights);
      if (is_crowded) breeder_.fill_from_kin(member, population_.members());
      inserted = insert({member.id, member.genome, std::move(member.weights), member.fitness, member.origin,
                         member.parents, member.hyperparameters});
    }
    breeder_.record(member.origin, inserted);
    if (settings_.adaptive_rates) record_gain(state_.gains, member.origin, inserted);
    if (!result.validation) return std::nullopt;
    Network network{std::move(child.graph), std::move(result.weights)};
    return candidate(result, member, std::move(network));
  }

  [[nodiscard]] Candidate candidate(const Result& result, const Member& member, Network network) const {
    const Score score = result.validation.value_or(Score());
    // The final training is scored on all validation images, and candidates perhaps on some.
    const double share = task_.metric == Metric::loss ? 1.0 * state_.scale.validation_images / score.count() : 1;
    return {result.id,
            model_of(std::move(network), member.genome, task_, settings_.strategy),
            score,
            share * score.fitness(task_.metric),
            member.origin,
            member.parents,
            population_.ids()};
  }

  Order begin_final_training() {
    const Member& winner = population_.members()[0];
    Random random(task_.seed, Stream::breeding, state_.next_id);
    state_.is_evolving = false;
    state_.final = {
        {.genome = winner.genome, .origin = "final", .parents = {winner.id}, .hyperparameters = winner.hyperparameters},
        {.network = breeder_.copy(winner, random).network()}};
    return state_.final.probe(state_.next_id++, state_.scale, settings_, task_);
  }

  ExactSettings settings_;
  Task task_;
  ExactSpace space_;
  Breeder breeder_;
  Child first_;
  State state_;
  Population population_;
};

}  // namespace

std::unique_ptr<Strategy> exact_search(const ExactSettings& settings, Task task) {
  return std::make_unique<ExactSearch>(settings, std::move(task));
}

std::unique_ptr<Strategy> exact_training(const ExactSettings& settings, Task task, double epochs) {
  const ExactSpace space(settings, task);
  Breeder breeder(settings.breeding, space, task.limits);
  Random random(task.seed, Stream::weights);
  const std::optional<Child> child = breeder.raise(breeder.adopt(task), random);
  if (!child) refuse("the model is over the size limit");
  Model model = model_of(child->network(), child->member.genome, task, settings.strategy);
  return single_training(std::move(model), settings.recipe, std::move(task), epochs);
}

}  // namespace evoconv
