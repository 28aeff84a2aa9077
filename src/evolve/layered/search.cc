// The phases of a layered search: probe, evolve, side jobs, final training.
#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "evolve/augmentation_choice.h"
#include "evolve/layered/budgeting.h"
#include "evolve/layered/effort.h"
#include "evolve/layered/generations.h"
#include "evolve/layered/side_jobs.h"
#include "evolve/layered/starting_points.h"
#include "evolve/state_json.h"

namespace evoconv {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SizeLimits, weights, macs, ram, flash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Envelope, limits, effort)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, child, images, age)

namespace {

enum class Phase : std::uint8_t { probe, evolve, side_jobs, final };
[[maybe_unused]] constexpr auto names_of(Phase /*tag*/) { return std::array{"probe", "evolve", "side_jobs", "final"}; }

struct State {
  Phase phase = Phase::probe;
  JobId next_id = 0;
  double speed = 0;          ///< effort a second, on all threads
  double final_seconds = 0;  ///< kept back from evolution
  double probe_error = 1;
  Augmentation harmless;
  std::deque<Trial> queue;
  std::map<JobId, Trial> pending;
  Member finalist;  ///< whose weights are in `training`
  LongTraining training;
  bool seed_won = false;
  std::map<std::string, double> duel;  ///< validation accuracy by origin
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(State, phase, next_id, speed, final_seconds, probe_error, harmless, queue, pending,
                                   finalist, training, seed_won, duel)

class LayeredSearch final : public Strategy {
 public:
  LayeredSearch(LayeredSettings settings, Task task, bool caps_epochs)
      : settings_(std::move(settings)),
        task_(std::move(task)),
        caps_epochs_(caps_epochs),
        metric_(metric_for(task_)),
        space_(task_.input, activation_for(settings_, task_)),
        breeder_(settings_.breeding, space_, task_.limits),
        starting_points_(settings_, task_, space_, breeder_),
        generations_(settings_, breeder_) {
    breeder_.demands_change = true;
    Child probe = starting_points_.probe();
    const auto images = static_cast<double>(probe_images(task_, effort_of(probe.graph)));
    state_.queue.push_back({std::move(probe), images});
  }

  Answer ask(const Budget& budget) override {
    Random random(task_.seed, Stream::breeding, state_.next_id);
    if (state_.phase == Phase::probe && is_idle()) plan(budget, random);
    if (state_.phase == Phase::evolve) {
      if (budget.evaluations_left > 1 && budget.seconds_left > state_.final_seconds) return evolve(random);
      if (!is_idle()) return Wait();
      queue_side_jobs(budget, random);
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
      if (!result.validation) return std::nullopt;
      const bool is_annealed = training.seen >= training.length - training.length / 50;
      return candidate(result.id, state_.finalist, training.network, *result.validation, is_annealed ? 0 : 1);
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
      state_.probe_error = std::max(1 - result.validation->accuracy(), 0.01);
      state_.harmless = harmless_augmentation(*result.validation, result.trials);
    }
    if ((child.member.origin == kDuelWinner || child.member.origin == kDuelSeed) &&
        static_cast<double>(result.end) >= trial.images) {
      state_.duel[child.member.origin] = result.validation->accuracy();
    }
    // The probe knows nothing of what a starting model has learnt, so it must not replace it.
    if (state_.phase == Phase::probe && task_.start) return std::nullopt;
    // The best of n noisy scores is too good by about sqrt(2 ln n) standard errors.
    return candidate(result.id, child.member, child.network(), *result.validation,
                     std::sqrt(2 * std::log(2.0 + static_cast<double>(result.id))));
  }

  void lose(JobId id) override {
    state_.training.is_busy = false;
    if (state_.pending.contains(id)) tell({.id = id, .failure = "lost"});
  }

  [[nodiscard]] bool are_jobs_overdue(double seconds_left) const override {
    return state_.phase == Phase::evolve && seconds_left <= state_.final_seconds;
  }

  /// The final network becomes the one seed.
  void reopen() override {
    if (state_.phase != Phase::final || state_.training.seen == 0) return;
    Member seed = state_.finalist;
    seed.weights = std::exchange(state_.training, {}).network.weights;
    seed.origin = "start";
    starting_points_.start_from(std::move(seed));
    state_.phase = Phase::probe;
    state_.duel.clear();
  }

  [[nodiscard]] Json save() const override {
    return {{"state", state_},
            {"envelope", space_.envelope},
            {"breeder", breeder_},
            {"generations", generations_.save()},
            {"start", starting_points_.save()}};
  }

  void restore(const Json& state) override {
    state.at("state").get_to(state_);
    state.at("envelope").get_to(space_.envelope);
    state.at("breeder").get_to(breeder_);
    starting_points_.restore(state.at("start"));
    generations_.restore(state.at("generations"));
  }

  [[nodiscard]] std::vector<Candidate> population() const override {
    return breeder_.candidates(generations_.population(), task_, "layered");
  }

  [[nodiscard]] Json summary() const override {
    Json gain;
    if (state_.seed_won) gain = 0.0;
    if (state_.duel.size() == 2) gain = state_.duel.at(kDuelWinner) - state_.duel.at(kDuelSeed);
    return {{"operators", breeder_.counts},
            {"epochs", static_cast<double>(state_.training.seen) / static_cast<double>(task_.training_images())},
            {"gain_over_seeds", gain}};
  }

 private:
  [[nodiscard]] bool is_idle() const { return state_.queue.empty() && state_.pending.empty(); }

  void plan(const Budget& budget, Random& random) {
    if (state_.speed == 0) state_.speed = nominal_speed(task_);  // the probe failed
    const std::vector<Child> children = starting_points_.for_capacity(state_.speed * budget.seconds_left);
    std::vector<Member> members(children.size());
    std::ranges::transform(children, members.begin(), &Child::member);
    generations_.begin(std::move(members));
    state_.phase = Phase::evolve;

    bool searches = settings_.search != Exploration::none;
    if (searches && task_.has_clock()) {
      const double seconds =
          search_seconds(settings_, task_, budget.seconds_left, state_.speed / effort_of(children[0].graph));
      state_.final_seconds = budget.seconds_left - seconds;
      searches = seconds > 0;
      if (searches) task_.note(fmt::format("Searching for {:.0f} s, then training the winner.", seconds));
      if (!searches && task_.all_threads > task_.threads)
        task_.note("So short a time is best spent on training one network, which one machine does; the others idle.");
    }
    if (!searches) queue_side_jobs(budget, random);
  }

  Answer evolve(Random& random) {
    // A generation is over long before so many of its children are in.
    constexpr std::size_t kMostInTraining = 256;
    if (state_.pending.size() >= kMostInTraining) return Wait();
    std::optional<Generations::Offspring> next = generations_.next(random);
    if (!next) return Wait();
    const double images = static_cast<double>(settings_.candidate_images) * (next->age == 0 ? kSeedLength : 1);
    return Order{job_for({std::move(next->child), images, next->age}, 1)};
  }

  void queue_side_jobs(const Budget& budget, Random& random) {
    state_.phase = Phase::side_jobs;
    const Member& winner = generations_.winner();
    state_.training = {.network = breeder_.copy(winner, random).network()};
    state_.finalist = {.genome = winner.genome, .origin = "final", .parents = {winner.id}};
    state_.training.images_per_second = state_.speed / effort_of(state_.training.network.graph);
    const auto queue = [&](std::vector<Trial> trials) { std::ranges::move(trials, std::back_inserter(state_.queue)); };

    state_.seed_won = expressed(winner.genome) == expressed(generations_.best_seed().genome);
    if (!state_.seed_won) {
      const double images = duel_images(settings_, task_, budget.seconds_left, state_.training.images_per_second);
      queue(duel_trials(breeder_, winner, generations_.best_seed(), images, random));
    }
    const Graph& graph = state_.training.network.graph;
    const double whole = task_.has_clock() ? state_.speed * task_.seconds : final_images() * effort_of(graph);
    queue(front_trials(breeder_, space_, winner, cost_of(graph).weights, settings_.front_share * whole, random));
  }

  [[nodiscard]] double final_images() const { return settings_.epochs * static_cast<double>(task_.training_images()); }

  [[nodiscard]] Recipe recipe(const Graph& graph, double images) const {
    const std::int64_t weights = cost_of(graph).weights;
    Recipe chosen = recipe_for(settings_, task_, weights, images);
    const auto size = static_cast<double>(task_.training_images());
    if (settings_.choose_augmentation) {
      chosen.augmentation =
          dose(state_.harmless, images / size, static_cast<double>(weights) / (size * state_.probe_error));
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
    if (state_.phase == Phase::probe && settings_.choose_augmentation)
      job.scoring.trials = augmentation_trials(task_.input.image);
    state_.pending.emplace(job.id, std::move(trial));
    return job;
  }

  Answer train_further(const Budget& budget) {
    LongTraining& training = state_.training;
    const bool is_timed = task_.has_clock() && !caps_epochs_;
    const double images = is_timed
                              ? static_cast<double>(training.seen) + budget.seconds_left * training.images_per_second
                              : final_images();
    Job job{.id = state_.next_id++,
            .recipe = recipe(training.network.graph, images),
            .seed = task_.seed,
            .scoring = {.images = task_.validation_images},
            .threads = budget.free_threads};
    if (training.seen == 0) task_.note(training_note(training.network.graph, job.recipe.augmentation));
    training.plan(job, is_timed ? kUncounted : job.recipe.length, budget.seconds_left);
    return Order{std::move(job), training.seen == 0};
  }

  /// Loss tells close networks apart better than accuracy does, so it stands in unless a metric was asked for.
  [[nodiscard]] double selection_fitness(const Child& child, const Score& score) const {
    const Metric metric = task_.metric == Metric::automatic && metric_ == Metric::accuracy ? Metric::loss : metric_;
    const double margin = child.member.origin == "copy" ? 0 : settings_.margin * score.noise(metric);
    return (score.fitness(metric) + margin) * std::pow(effort_of(child.graph) / 1e5, settings_.effort_penalty);
  }

  /// Only the end of the final training is not picked for its score, so others must beat it by `luck` standard errors.
  [[nodiscard]] Candidate candidate(JobId id, const Member& member, Network network, const Score& score,
                                    double luck) const {
    return {id,
            model_of(std::move(network), member.genome, task_, "layered"),
            score,
            score.fitness(metric_) + luck * score.noise(metric_),
            member.origin,
            member.parents,
            generations_.population().ids()};
  }

  LayeredSettings settings_;
  Task task_;
  bool caps_epochs_;  ///< whether `epochs` ends the final training even under a clock
  Metric metric_;
  LayeredSpace space_;
  Breeder breeder_;
  StartingPoints starting_points_;
  Generations generations_;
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
  return std::make_unique<LayeredSearch>(std::move(settings), std::move(task), epochs > 0);
}

}  // namespace evoconv
