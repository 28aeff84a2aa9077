#include "evolve/layered/layered.h"

#include <algorithm>
#include <map>

#include "base/json.h"
#include "engine/cpu/cpu.h"
#include "engine/host_engine.h"
#include "evolve/augmentation_choice.h"
#include "evolve/layered/channel_order.h"
#include "evolve/layered/effort.h"
#include "evolve/layered/seeds.h"
#include "search/front.h"
#include "support/support.h"

namespace evoconv {
namespace {

Task timed_task(int images_in_class, SizeLimits limits) {
  Task task = task_for(bars(40));
  task.class_counts.assign(4, images_in_class);
  task.limits = limits;
  task.seconds = 40;
  return task;
}

/// Runs one job at a time on a clock of its own, and prefers larger networks. The strategy is restored before each ask.
struct TimedSearch {
  /// Until so many seconds are left.
  void run(double until = -1) {
    while (left > until) {
      const Json state = strategy->save();
      strategy = layered_search(settings, task);
      strategy->restore(state);
      const Answer answer = strategy->ask({left});
      if (!std::holds_alternative<Order>(answer)) return;
      const Job& job = std::get<Order>(answer).job;
      const double seconds = static_cast<double>(job.end - job.begin) * effort_of(job.network.graph) / 4e9;
      const auto weights = static_cast<double>(cost_of(job.network.graph).weights);
      left -= seconds;
      if (fails && fails(job)) {
        strategy->tell({.id = job.id, .failure = "diverged"});
        continue;
      }
      const Candidate candidate = strategy
                                      ->tell({.id = job.id,
                                              .weights = job.network.weights,
                                              .end = job.end,
                                              .validation = Score{1e7 / weights, {50000, 50000}, {40000, 40000}},
                                              .training_seconds = seconds})
                                      .value_or(Candidate());
      spent[candidate.origin] += seconds;
      candidates.push_back(candidate);
    }
  }

  Task task;
  LayeredSettings settings{};
  std::unique_ptr<Strategy> strategy = layered_search(settings, task);
  double left = task.seconds;
  std::map<std::string, double> spent{};
  std::vector<Candidate> candidates{};
  std::function<bool(const Job&)> fails{};
};

TEST(Layered, UnderAClockTheFinalTrainingGetsItsShareAndEndsOnTime) {
  for (const int images_in_class : {50, 20000}) {
    TimedSearch search{timed_task(images_in_class, {.weights = 3000})};
    search.settings.ancestor_size = 1;
    search.run();
    EXPECT_NEAR(search.left, 0, 0.2);
    EXPECT_GT(search.spent["final"], images_in_class == 50 ? 3 : 36);
    EXPECT_EQ(search.spent.contains("copy"), images_in_class == 50);
    EXPECT_FALSE(search.spent.contains("ancestor"));
  }
}

TEST(Layered, ADescentComesDownToEachKindOfLimitAndKeepsTheRestOffTheFront) {
  for (const SizeLimits limits : {SizeLimits{.weights = 1000}, {.macs = 50000}, {.ram = 1800}, {.flash = 8000}}) {
    TimedSearch search{timed_task(2000, limits)};
    search.run();
    EXPECT_NEAR(search.left, 0, 0.2);
    EXPECT_TRUE(search.spent.contains("ancestor") && search.spent.contains("prune_evenly"));
    Front front;
    double largest = 0;
    for (const Candidate& candidate : search.candidates) {
      front.on_outcome({.candidate = candidate}, {});
      largest = std::max(largest, limits.fullness(candidate.model.network.graph));
    }
    EXPECT_GT(largest, 1.4);
    for (const Front::Entry& entry : front.entries()) EXPECT_TRUE(limits.allow(entry.candidate.model.network.graph));
    EXPECT_EQ(search.candidates.back().origin, "final");
    EXPECT_NEAR(limits.fullness(search.candidates.back().model.network.graph), 0.9, 0.1);
  }
}

TEST(Layered, ADescentThatLosesItsTimeStillEndsWithinTheLimits) {
  const SizeLimits limits{.weights = 1000};
  for (const double stop : {39.0, 35.0, 28.0, 22.0}) {
    TimedSearch search{timed_task(2000, limits)};
    search.run(stop);
    search.left = 3;
    search.run();
    EXPECT_EQ(search.candidates.back().origin, "final");
    EXPECT_TRUE(limits.allow(search.candidates.back().model.network.graph));
  }
}

TEST(Layered, ADescentSurvivesTheFailureOfItsAncestorOrOfAllItsChildren) {
  const SizeLimits limits{.weights = 1000};
  for (const bool ancestor_fails : {true, false}) {
    TimedSearch search{timed_task(2000, limits)};
    search.fails = [&](const Job& job) {
      return ancestor_fails ? !limits.allow(job.network.graph) : search.spent.contains("ancestor") && !job.is_slice;
    };
    search.run();
    EXPECT_EQ(search.spent.contains("copy"), ancestor_fails);
    EXPECT_EQ(search.candidates.back().origin, "final");
    EXPECT_TRUE(limits.allow(search.candidates.back().model.network.graph));
  }
}

TEST(Layered, ADescentDividesANewBudgetAsItDidTheFirst) {
  TimedSearch search{timed_task(2000, {.weights = 1000})};
  search.run(35);
  search.left = search.task.seconds = 400;
  search.run();
  EXPECT_GT(search.spent["ancestor"], 5);
  EXPECT_LT(search.spent["ancestor"], 200);
  EXPECT_GT(search.spent["final"], 30);
}

TEST(ChannelOrder, LeavesWhatANetworkComputes) {
  for_all_seeds(
      [](Random& random) {
        const Dataset data = bars(20);
        const LayeredSettings settings;
        LayeredSpace space(plain_input(data.images.shape), {.leak = 0, .knee = 3});
        space.envelope.limits.weights = 3000;
        Breeder breeder(settings.breeding, space, space.envelope.limits);
        const auto shape = static_cast<SeedShape>(random.between(1, 3));
        Child child =
            breeder.copy({.genome = seed_genome(shape, space, space.envelope, 4, breeder.innovations)}, random);
        for (int left = random.below(6); left > 0; --left) child = breeder.mutate(child.member, random);
        const Network before{child.graph, WeightLayout(child.graph).unflatten(random_weights(child.graph, random))};
        Network after = before;
        sort_channels(after.graph, after.weights);
        const HostEngine engine(data, cpu::backend());
        const std::vector<float> expected = engine.logits(before, data.all_images(), 1);
        const float largest = std::abs(std::ranges::max(expected, {}, [](float logit) { return std::abs(logit); }));
        EXPECT_THAT(engine.logits(after, data.all_images(), 1),
                    testing::Pointwise(testing::FloatNear(1e-3F * largest), expected));
      },
      40);
}

TEST(ChannelOrder, PutsASilentChannelLast) {
  const LayeredSpace space(plain_input({1, 12, 10}), {.leak = 0, .knee = 3});
  Innovations innovations;
  Random random(0);
  const Genome genome = seed_genome(SeedShape::separable, space, {{.weights = 3000}}, 4, innovations);
  const Graph graph = space.lower(genome).value_or(Graph());
  Weights weights = initialise(graph, random);
  std::vector<WeightKey> scales;
  for (const Weights::Entry& entry : weights.entries()) {
    if (entry.key.kind == WeightKind::norm_scale) scales.push_back(entry.key);
  }
  ASSERT_EQ(scales.size(), 6);
  for (const WeightKey key : scales) weights.at(key).values.front() = 0;
  sort_channels(graph, weights);
  for (const WeightKey key : scales) EXPECT_EQ(weights.at(key).values.back(), 0);
}

TEST(Layered, KeepsOnlyAugmentationsThatLeaveEveryClassRecognisable) {
  const Score unchanged{0, {100, 100}, {95, 95}};
  std::vector<Score> trials(augmentation_trials({1, 28, 28}).size(), {0, {100, 100}, {93, 90}});
  trials[0].correct = {95, 30};
  const Augmentation chosen = harmless_augmentation(unchanged, trials);
  EXPECT_EQ(chosen.flip_x, 0);
  EXPECT_GT(chosen.flip_y, 0);
  EXPECT_GT(chosen.shift, 0);

  const Score guessing{0, {2, 2}, {1, 1}};
  EXPECT_EQ(harmless_augmentation(guessing, std::vector(trials.size(), guessing)).flip_y, 0);
}

}  // namespace
}  // namespace evoconv
