// The phases of a layered search: probe, evolve (with perhaps an ancestor's training), side jobs, final training.
#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "evolve/augmentation_choice.h"
#include "evolve/layered/budgeting.h"
#include "evolve/layered/channel_order.h"
#include "evolve/layered/descent.h"
#include "evolve/layered/effort.h"
#include "evolve/layered/generations.h"
#include "evolve/layered/recipes.h"
#include "evolve/layered/side_jobs.h"
#include "evolve/layered/starting_points.h"
#include "evolve/state_json.h"

namespace evoconv {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SizeLimits, weights, macs, ram, flash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Envelope, limits, effort)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, child, images, age)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Findings, speed, error, harmless)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Duel, seed_won, accuracies)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Descent::State, stage, ancestor, goal, allowance, seconds, ancestor_ends,
                                   search_ends, generation_began, generation_seconds)

namespace {

enum class Phase : std::uint8_t { probe, evolve, ancestor, side_jobs, final };
[[maybe_unused]] constexpr auto names_of(Phase /*tag*/) {
  return std::array{"probe", "evolve", "ancestor", "side_jobs", "final"};
}

struct State {
  Phase phase = Phase::probe;
  JobId next_id = 0;
  Findings findings;
  double final_seconds = 0;  ///< kept back from evolution
  std::deque<Trial> queue;
  std::map<JobId, Trial> pending;
  Member trainee;  ///< the ancestor or the winner, whose weights are in `training`
  LongTraining training;
  Duel duel;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(State, phase, next_id, findings, final_seconds, queue, pending, trainee, training,
                                   duel)

class LayeredSearch final : public Strategy {
 public:
  LayeredSearch(LayeredSettings settings, Task task, bool caps_epochs)
      : settings_(std::move(settings)),
        task_(std::move(task)),
        caps_epochs_(caps_epochs),
        space_(task_.input, activation_for(settings_, task_)),
        breeder_(settings_.breeding, space_, task_.limits),
        starting_points_(settings_, task_, space_, breeder_),
        generations_(settings_, task_.limits, space_, breeder_),
        descent_(settings_, task_, space_, breeder_) {
    breeder_.demands_change = true;
    Child probe = starting_points_.probe();
    const auto images = static_cast<double>(probe_images(task_, effort_of(probe.graph)));
    state_.queue.push_back({std::move(probe), images});
  }

  Answer ask(const Budget& budget) override {
    Random random(task_.seed, Stream::breeding, state_.next_id);
    if (state_.phase == Phase::probe && is_idle()) plan(budget, random);
    if (state_.phase == Phase::evolve && generations_.is_between_generations() && is_idle() &&
        descent_.is_due(budget)) {
      if (std::optional<Member> ancestor = descent_.ancestor_of(generations_.winner())) {
        state_.phase = Phase::ancestor;
        begin_training(std::move(*ancestor), random);
      }
    }
    if (state_.phase == Phase::ancestor) {
      if (state_.training.is_busy) return Wait();
      if (!state_.training.is_finished()) return train_further(budget, descent_.state().ancestor_ends);
      descend();
    }
    if (state_.phase == Phase::evolve) {
      if (budget.evaluations_left > 1 && budget.seconds_left > state_.final_seconds) return evolve(budget, random);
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
    return state_.training.is_finished() ? Answer(Done()) : train_further(budget, 0);
  }

  std::optional<Candidate> tell(Result result) override {
    if (state_.phase == Phase::final || state_.phase == Phase::ancestor) {
      LongTraining& training = state_.training;
      training.absorb(result);
      if (!result.validation) return std::nullopt;
      state_.trainee.id = result.id;
      const bool is_annealed = training.seen >= training.length - training.length / 50;
      return candidate(state_.trainee, training.network, *result.validation, is_annealed ? 0 : 1);
    }
    Trial trial = std::move(state_.pending.at(result.id));
    state_.pending.erase(result.id);
    Child& child = trial.child;
    child.learn(std::move(result.weights));
    state_.duel.absorb(trial, result);
    if (state_.phase == Phase::evolve) {
      if (descent_.state().allowance > 1) sort_channels(child.graph, child.member.weights);
      child.member.fitness =
          result.validation ? selection_fitness(settings_, task_, child, *result.validation) : kUnfit;
      generations_.report(child.member, trial.age);
    }
    if (!result.validation) return std::nullopt;
    if (state_.phase == Phase::probe) state_.findings = findings_of(child.graph, *result.validation, result);
    // The probe knows nothing of what a starting model has learnt, so it must not replace it.
    if (state_.phase == Phase::probe && task_.start) return std::nullopt;
    // The best of n noisy scores is too good by about sqrt(2 ln n) standard errors.
    return candidate(child.member, child.network(), *result.validation,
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
    Member seed = state_.trainee;
    seed.weights = std::exchange(state_.training, {}).network.weights;
    seed.origin = "start";
    starting_points_.start_from(std::move(seed));
    state_.phase = Phase::probe;
    state_.duel = {};
    descent_.restore({});
  }

  [[nodiscard]] Json save() const override {
    return {{"state", state_},
            {"envelope", space_.envelope},
            {"breeder", breeder_},
            {"generations", generations_.save()},
            {"descent", descent_.state()},
            {"start", starting_points_.save()}};
  }

  void restore(const Json& state) override {
    state.at("state").get_to(state_);
    state.at("envelope").get_to(space_.envelope);
    state.at("breeder").get_to(breeder_);
    starting_points_.restore(state.at("start"));
    generations_.restore(state.at("generations"));
    descent_.restore(state.at("descent"));
    if (descent_.state().stage != Descent::Stage::none) state_.final_seconds = descent_.state().search_ends;
  }

  [[nodiscard]] std::vector<Candidate> population() const override {
    std::vector<Candidate> all = breeder_.candidates(generations_.population(), task_, "layered");
    std::erase_if(all, [&](const Candidate& member) { return !task_.limits.allow(member.model.network.graph); });
    return all;
  }

  [[nodiscard]] Json summary() const override {
    const std::optional<double> gain = state_.duel.gain();
    const auto images = static_cast<double>(state_.phase == Phase::final ? state_.training.seen : 0);
    return {{"operators", breeder_.counts},
            {"epochs", images / static_cast<double>(task_.training_images())},
            {"gain_over_seeds", gain ? Json(*gain) : Json()}};
  }

 private:
  [[nodiscard]] bool is_idle() const { return state_.queue.empty() && state_.pending.empty(); }

  void plan(const Budget& budget, Random& random) {
    double& speed = state_.findings.speed;
    if (speed == 0) speed = nominal_speed(task_);  // the probe failed
    const std::vector<Child> children = starting_points_.for_capacity(speed * budget.seconds_left);
    std::vector<Member> seeds(children.size());
    std::ranges::transform(children, seeds.begin(), &Child::member);
    const double images_per_second = speed / effort_of(children[0].graph);
    const bool descends =
        !starting_points_.has_start() && descent_.plan(seeds, budget.seconds_left, speed, images_per_second);
    generations_.begin(std::move(seeds));
    state_.phase = Phase::evolve;

    bool searches = settings_.search != Exploration::none;
    if (descends) {
      state_.final_seconds = descent_.state().search_ends;
    } else if (searches && task_.has_clock()) {
      const double seconds = search_seconds(settings_, task_, budget.seconds_left, images_per_second);
      state_.final_seconds = budget.seconds_left - seconds;
      searches = seconds > 0;
      if (searches) task_.note(fmt::format("Searching for {:.0f} s, then training the winner.", seconds));
      if (!searches && task_.all_threads > task_.threads)
        task_.note("So short a time is best spent on training one network, which one machine does; the others idle.");
    }
    if (!searches) queue_side_jobs(budget, random);
  }

  void descend() {
    state_.phase = Phase::evolve;
    LongTraining trained = std::exchange(state_.training, {});
    if (trained.seen == 0) return descent_.cancel();
    sort_channels(trained.network.graph, trained.network.weights);
    state_.trainee.weights = std::move(trained.network.weights);
    generations_.descend_from(std::exchange(state_.trainee, {}));
  }

  Answer evolve(const Budget& budget, Random& random) {
    // A generation is over long before so many of its children are in.
    constexpr std::size_t kMostInTraining = 256;
    if (state_.pending.size() >= kMostInTraining) return Wait();
    if (generations_.is_between_generations()) descent_.lower_the_limits(generations_.winner(), budget);
    std::optional<Generations::Offspring> next = generations_.next(random);
    if (!next) return Wait();
    const double images = static_cast<double>(settings_.candidate_images) * next->length;
    const int threads = next->is_alone ? std::min(budget.free_threads, task_.threads) : 1;
    Job job = job_for({std::move(next->child), images, next->age}, threads);
    job.recipe.muon_rate *= descent_.rate();
    return Order{std::move(job)};
  }

  void begin_training(Member member, Random& random) {
    state_.training = {.network = breeder_.copy(member, random).network()};
    state_.training.images_per_second = state_.findings.speed / effort_of(state_.training.network.graph);
    member.weights = {};
    state_.trainee = std::move(member);
  }

  void queue_side_jobs(const Budget& budget, Random& random) {
    state_.phase = Phase::side_jobs;
    Member winner = generations_.winner();
    if (!settings_.breeding.inherit_weights) winner.weights = {};
    descent_.end(winner.genome);
    begin_training({.genome = winner.genome, .weights = winner.weights, .origin = "final", .parents = {winner.id}},
                   random);
    const auto queue = [&](std::vector<Trial> trials) { std::ranges::move(trials, std::back_inserter(state_.queue)); };

    const double images = duel_images(settings_, task_, budget.seconds_left, state_.training.images_per_second);
    queue(state_.duel.trials(breeder_, winner, generations_.best_seed(), images, random));
    const Graph& graph = state_.training.network.graph;
    const double whole = task_.has_clock() ? state_.findings.speed * task_.seconds : final_images() * effort_of(graph);
    queue(front_trials(breeder_, space_, winner, cost_of(graph).weights, settings_.front_share * whole, random));
  }

  [[nodiscard]] double final_images() const { return settings_.epochs * static_cast<double>(task_.training_images()); }

  /// Networks of one age see the same images, which takes much of the noise out of comparing them.
  Job job_for(Trial trial, int threads) {
    trial.child.member.id = state_.next_id++;
    Job job{.id = trial.child.member.id,
            .network = trial.child.network(),
            .recipe = recipe_for(settings_, task_, state_.findings, trial.child.graph, trial.images),
            .seed = Random(task_.seed, Stream::order, trial.age).seed(),
            .scoring = {.images = task_.validation_images},
            .threads = threads};
    job.end = job.recipe.length;
    if (state_.phase == Phase::probe && settings_.choose_augmentation)
      job.scoring.trials = augmentation_trials(task_.input.image);
    state_.pending.emplace(job.id, std::move(trial));
    return job;
  }

  /// The training ends when the run has `seconds_after` left.
  Answer train_further(const Budget& budget, double seconds_after) {
    LongTraining& training = state_.training;
    const Graph& graph = training.network.graph;
    const double seconds = std::max(0.0, budget.seconds_left - seconds_after);
    const bool is_timed = task_.has_clock() && !caps_epochs_;
    const double images =
        is_timed ? static_cast<double>(training.seen) + seconds * training.images_per_second : final_images();
    Job job{.id = state_.next_id++,
            .recipe = recipe_for(settings_, task_, state_.findings, graph, images),
            .seed = task_.seed,
            .scoring = {.images = task_.validation_images},
            .threads = budget.free_threads};
    job.recipe.muon_rate *= descent_.rate();
    if (training.seen == 0) task_.note(training_note(graph, job.recipe.augmentation));
    training.plan(job, is_timed ? kUncounted : job.recipe.length, seconds);
    return Order{std::move(job), training.seen == 0};
  }

  /// Only the end of the final training is not picked for its score, so others must beat it by `luck` standard errors.
  [[nodiscard]] Candidate candidate(const Member& member, Network network, const Score& score, double luck) const {
    const Metric metric = metric_for(task_);
    const bool is_over_limits = !task_.limits.allow(network.graph);
    return {member.id,
            model_of(std::move(network), member.genome, task_, "layered"),
            score,
            score.fitness(metric) + luck * score.noise(metric),
            member.origin,
            member.parents,
            generations_.population().ids(),
            is_over_limits};
  }

  LayeredSettings settings_;
  Task task_;
  bool caps_epochs_;  ///< whether `epochs` ends the final training even under a clock
  LayeredSpace space_;
  Breeder breeder_;
  StartingPoints starting_points_;
  Generations generations_;
  Descent descent_;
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
