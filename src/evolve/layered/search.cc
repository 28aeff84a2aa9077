// The phases of a layered search: probe, evolve, side jobs, final training.
#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "evolve/layered/augmentation_choice.h"
#include "evolve/layered/budgeting.h"
#include "evolve/layered/effort.h"
#include "evolve/layered/generations.h"
#include "evolve/layered/seeds.h"
#include "evolve/state_json.h"

namespace evoconv {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SizeLimits, weights, macs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Envelope, limits, effort)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Augmentation, flip_x, flip_y, shift, affine, lighting, erase)

namespace {

enum class Phase : std::uint8_t { probe, evolve, side_jobs, final };
[[maybe_unused]] constexpr auto names_of(Phase /*tag*/) { return std::array{"probe", "evolve", "side_jobs", "final"}; }

/// A whole training in one job.
struct Trial {
  Child child;
  double images = 0;
  int age = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, child, images, age)

struct State {
  Phase phase = Phase::probe;
  JobId next_id = 0;
  double speed = 0;          ///< effort a second, on all threads
  double final_seconds = 0;  ///< kept back from evolution
  Augmentation harmless;
  std::deque<Trial> queue;
  std::map<JobId, Trial> pending;
  LongTraining training;
  std::map<std::string, double> duel;  ///< validation accuracy by origin
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(State, phase, next_id, speed, final_seconds, harmless, queue, pending, training, duel)

class LayeredSearch final : public Strategy {
 public:
  LayeredSearch(LayeredSettings settings, Task task, bool trains_only)
      : settings_(std::move(settings)),
        task_(std::move(task)),
        trains_only_(trains_only),
        metric_(task_.metric != Metric::automatic ? task_.metric : task_.is_skewed() ? Metric::balanced : Metric::accuracy),
        space_(task_.input),
        breeder_(settings_.breeding, space_, task_.limits),
        generations_(settings_, breeder_) {
    breeder_.demands_change = true;
    if (task_.start) start_ = breeder_.adopt(task_);
    Child probe = std::move(seeds({SeedShape::plain, SeedShape::separable}, probe_envelope(task_)).front());
    probe.member.origin = "probe";
    const auto images = static_cast<double>(probe_images(task_, effort_of(probe.graph)));
    state_.queue.push_back({std::move(probe), images});
  }

  Answer ask(const Budget& budget) override {
    Random random(task_.seed, Stream::breeding, state_.next_id);
    if (state_.phase == Phase::probe && is_idle()) plan(budget, random);
    if (state_.phase == Phase::evolve) {
      if (budget.evaluations_left > 1 && budget.seconds_left > state_.final_seconds) return evolve(random);
      if (!is_idle()) return Wait();
      queue_side_jobs(random);
    }
    if (!state_.queue.empty()) {
      Trial trial = std::move(state_.queue.front());
      state_.queue.pop_front();
      return Order{job_for(std::move(trial), state_.phase == Phase::probe ? budget.free_threads : 1), false};
    }
    if (!is_idle() || state_.training.is_busy) return Wait();
    state_.phase = Phase::final;
    return state_.training.is_finished() ? Answer(Done()) : train_further(budget);
  }

  std::optional<Candidate> tell(Result result) override {
    if (state_.phase == Phase::final) {
      LongTraining& training = state_.training;
      training.absorb(result);
      const bool is_annealed = training.seen >= training.length - training.length / 50;
      return result.validation ? std::optional(candidate(result.id, training.child, *result.validation, is_annealed)) : std::nullopt;
    }
    Trial trial = std::move(state_.pending.at(result.id));
    state_.pending.erase(result.id);
    Child& child = trial.child;
    child.learn(std::move(result.weights));
    if (state_.phase == Phase::evolve) {
      child.member.fitness = result.validation ? selection_fitness(child, *result.validation) : kUnfit;
      generations_.report(child.member, trial.age);
    }
    if (!result.validation) return std::nullopt;
    if (state_.phase == Phase::probe) {
      state_.speed = effort_of(child.graph) * static_cast<double>(result.end) / std::max(result.training_seconds, 1e-6);
      state_.harmless = harmless_augmentation(*result.validation, result.trials);
    }
    if (child.member.origin.starts_with("duel")) state_.duel[child.member.origin] = result.validation->accuracy();
    // The probe knows nothing of what a starting model has learnt, so it must not replace it.
    if (state_.phase == Phase::probe && task_.start) return std::nullopt;
    return candidate(result.id, child, *result.validation, false);
  }

  void lose(JobId id) override {
    state_.training.is_busy = false;
    if (state_.pending.contains(id)) tell({.id = id, .failure = "lost"});
  }

  [[nodiscard]] Json save() const override {
    return {{"state", state_}, {"envelope", space_.envelope}, {"breeder", breeder_}, {"generations", generations_.save()}};
  }

  void restore(const Json& state) override {
    state.at("state").get_to(state_);
    state.at("envelope").get_to(space_.envelope);
    state.at("breeder").get_to(breeder_);
    generations_.restore(state.at("generations"));
  }

  [[nodiscard]] Json summary() const override {
    Json gain;
    if (state_.duel.size() == 2) gain = state_.duel.at("duel_winner") - state_.duel.at("duel_seed");
    return {{"operators", breeder_.counts},
            {"epochs", static_cast<double>(state_.training.seen) / static_cast<double>(task_.training_images())},
            {"gain_over_seeds", state_.duel.empty() ? Json(0.0) : gain}};
  }

 private:
  [[nodiscard]] bool is_idle() const { return state_.queue.empty() && state_.pending.empty(); }

  /// Those that are within the limits; there is at least one.
  std::vector<Child> seeds(const std::vector<SeedShape>& shapes, const Envelope& envelope) {
    std::vector<Child> children;
    Cost smallest{kUncounted, kUncounted};
    for (const SeedShape shape : shapes) {
      Random random(task_.seed, Stream::weights);
      const Genome genome = seed_genome(shape, space_, envelope, static_cast<int>(task_.classes.size()), breeder_.innovations);
      if (auto child = breeder_.raise({.genome = genome, .origin = fmt::format("seed_{}", name_of(shape))}, random)) {
        children.push_back(std::move(*child));
      } else if (const auto graph = space_.lower(genome)) {
        smallest = {std::min(smallest.weights, cost_of(*graph).weights), std::min(smallest.macs, cost_of(*graph).macs)};
      }
    }
    if (children.empty()) {
      refuse("the size limit is too small: the smallest network has {} weights and {} multiply-adds", smallest.weights, smallest.macs);
    }
    return children;
  }

  std::vector<Child> starting_points(const Member& start, Random& random) {
    space_.envelope = {task_.limits};
    Member member = start;
    if (!trains_only_) space_.adjust(member.genome);
    auto child = breeder_.raise(std::move(member), random);
    if (!child) refuse("the starting model cannot be brought within the size limit");
    space_.envelope.effort = effort_of(child->graph);
    return {std::move(*child)};
  }

  /// Full convolutions learn the most in a second, and separable ones the most in a weight.
  std::vector<Child> starting_points(double capacity) {
    using enum SeedShape;
    space_.envelope = search_envelope(settings_, task_, capacity);
    if (settings_.seeds != all) return seeds({settings_.seeds}, space_.envelope);
    std::vector<Child> children = seeds({plain, mixed, separable}, space_.envelope);
    const bool is_cramped = task_.limits.any() && effort_of(children[0].graph) < 0.4 * space_.envelope.effort;
    if (is_cramped) std::ranges::reverse(children);
    return children;
  }

  void plan(const Budget& budget, Random& random) {
    if (state_.speed == 0) state_.speed = 1e9;  // the probe failed
    const double capacity = state_.speed * budget.seconds_left;
    std::vector<Member> members;
    const std::vector<Child> children = start_ ? starting_points(*start_, random) : starting_points(capacity);
    for (const Child& child : children) members.push_back(child.member);
    generations_.begin(std::move(members));

    const double share = settings_.search == Exploration::none ? 0
                         : task_.has_clock()                   ? search_share(settings_, task_, capacity / effort_of(children[0].graph))
                                                               : 1;
    if (task_.has_clock()) state_.final_seconds = budget.seconds_left * (1 - share);
    state_.phase = Phase::evolve;
    if (share == 0) queue_side_jobs(random);
    if (task_.has_clock() && !trains_only_) task_.note(fmt::format("{:.0f}% of the time goes to the search, the rest to training its winner.", 100 * share));
  }

  Answer evolve(Random& random) {
    std::optional<Generations::Offspring> next = generations_.next(random);
    if (!next) return Wait();
    return Order{job_for({std::move(next->child), static_cast<double>(settings_.candidate_images), next->age}, 1)};
  }

  void queue_side_jobs(Random& random) {
    state_.phase = Phase::side_jobs;
    const Member& winner = generations_.winner();
    state_.training.child = breeder_.copy(winner, random);
    state_.training.child.member.origin = "final";
    state_.training.images_per_second = state_.speed / effort_of(state_.training.child.graph);
    const auto from_scratch = [&](const Genome& genome, const char* origin) {
      return breeder_.raise({.genome = genome, .origin = origin, .parents = {winner.id}}, random);
    };

    // What evolution added: its winner and its best seed, both new, on the same images.
    if (expressed(winner.genome) != expressed(generations_.best_seed().genome)) {
      for (auto child : {from_scratch(winner.genome, "duel_winner"), from_scratch(generations_.best_seed().genome, "duel_seed")}) {
        if (child) state_.queue.push_back({std::move(*child), 3.0 * static_cast<double>(settings_.candidate_images)});
      }
    }

    constexpr int kFrontSizes = 4;
    constexpr double kFewestFrontImages = 20e3;
    const double whole = task_.has_clock() ? state_.speed * task_.seconds : final_images() * effort_of(state_.training.child.graph);
    std::int64_t weights = cost_of(state_.training.child.graph).weights;
    for (int i = 0; i < kFrontSizes; ++i) {
      weights = weights / 3 + 1;
      Genome genome = winner.genome;
      space_.scale_to_fit(genome, {{.weights = weights}});
      auto child = from_scratch(genome, "front");
      const double images = child ? settings_.front_share * whole / kFrontSizes / effort_of(child->graph) : 0;
      if (child && images >= kFewestFrontImages) state_.queue.push_back({std::move(*child), images});
    }
  }

  [[nodiscard]] double final_images() const { return settings_.epochs * static_cast<double>(task_.training_images()); }

  [[nodiscard]] Recipe recipe(const Graph& graph, double images) const {
    Recipe chosen = recipe_for(settings_, task_, images);
    const auto size = static_cast<double>(task_.training_images());
    if (settings_.choose_augmentation) {
      chosen.augmentation = dose(state_.harmless, images / size, static_cast<double>(cost_of(graph).weights) / size);
    }
    return chosen;
  }

  /// Networks of one age see the same images, which takes much of the noise out of comparing them.
  Job job_for(Trial trial, int threads) {
    trial.child.member.id = state_.next_id++;
    Job job{.id = trial.child.member.id,
            .network = trial.child.network(),
            .recipe = recipe(trial.child.graph, trial.images),
            .seed = Random(task_.seed, Stream::order, trial.age).seed(),
            .scoring = {.images = task_.validation_images},
            .threads = threads};
    job.end = job.recipe.length;
    if (state_.phase == Phase::probe && settings_.choose_augmentation) job.scoring.trials = augmentation_trials();
    state_.pending.emplace(job.id, std::move(trial));
    return job;
  }

  Answer train_further(const Budget& budget) {
    LongTraining& training = state_.training;
    const double images = task_.has_clock() ? static_cast<double>(training.seen) + budget.seconds_left * training.images_per_second : final_images();
    Job job{.id = state_.next_id++,
            .recipe = recipe(training.child.graph, images),
            .seed = task_.seed,
            .scoring = {.images = task_.validation_images},
            .threads = budget.free_threads};
    if (training.seen == 0) {
      task_.note(fmt::format("Training {} weights. Augmentation: {}.", cost_of(training.child.graph).weights, kinds_in(job.recipe.augmentation)));
    }
    training.plan(job, task_.has_clock() ? kUncounted : job.recipe.length, budget.seconds_left);
    return Order{std::move(job), training.seen == 0};
  }

  /// Loss tells close networks apart better than accuracy does, so it stands in unless a metric was asked for.
  [[nodiscard]] double selection_fitness(const Child& child, const Score& score) const {
    const Metric metric = task_.metric == Metric::automatic && metric_ == Metric::accuracy ? Metric::loss : metric_;
    const double margin = child.member.origin == "copy" ? 0 : settings_.margin * score.noise(metric);
    return (score.fitness(metric) + margin) * std::pow(effort_of(child.graph) / 1e5, settings_.effort_penalty);
  }

  /// The best of many noisy scores is too good, by about sqrt(2 ln n) standard errors. Only the final network was
  /// not picked that way, so the others have to beat it by that much.
  [[nodiscard]] Candidate candidate(JobId id, const Child& child, const Score& score, bool is_final) const {
    const double luck = is_final ? 0 : std::sqrt(2 * std::log(1.0 + static_cast<double>(id))) * score.noise(metric_);
    return {id, child.model(task_, "layered"), score, score.fitness(metric_) + luck, child.member.origin, child.member.parents};
  }

  LayeredSettings settings_;
  Task task_;
  bool trains_only_;
  Metric metric_;
  LayeredSpace space_;
  Breeder breeder_;
  Generations generations_;
  std::optional<Member> start_;
  State state_;
};

}  // namespace

std::unique_ptr<Strategy> layered_search(const LayeredSettings& settings, Task task) {
  return std::make_unique<LayeredSearch>(settings, std::move(task), false);
}

std::unique_ptr<Strategy> layered_training(LayeredSettings settings, Task task, double epochs) {
  settings.search = Exploration::none;
  settings.front_share = 0;
  if (epochs > 0) settings.epochs = epochs;
  return std::make_unique<LayeredSearch>(std::move(settings), std::move(task), true);
}

}  // namespace evoconv
