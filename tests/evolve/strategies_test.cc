#include <algorithm>
#include <deque>
#include <set>

#include "base/json.h"
#include "evolve/convneat/convneat.h"
#include "evolve/exact/exact.h"
#include "evolve/layered/layered.h"
#include "evolve/state_json.h"
#include "support/support.h"

namespace evoconv {
namespace {

/// Stands in for an engine. It marks each weight with the job's id, and prefers networks with more edges.
Result pretend(const Job& job) {
  Result result{.id = job.id, .weights = job.network.weights, .end = job.end, .training_seconds = 1};
  for (const Weights::Entry& entry : result.weights.entries())
    result.weights[entry].values[0] = static_cast<float>(1000 + job.id);
  result.validation = Score{1e3 / static_cast<double>(job.network.graph.edges.size()), {50000, 50000}, {40000, 40000}};
  return result;
}

/// Keeps three jobs in flight, and answers the oldest.
struct Driver {
  /// The graphs of the next jobs.
  std::vector<Graph> run(int jobs) {
    std::vector<Graph> graphs;
    while (std::ssize(graphs) < jobs) {
      Answer answer = flying.size() < 3 ? strategy->ask({.evaluations_left = evaluations_left}) : Wait();
      if (auto* order = std::get_if<Order>(&answer)) {
        evaluations_left -= order->is_evaluation ? 1 : 0;
        graphs.push_back(order->job.network.graph);
        flying.push_back(order->job);
      } else if (flying.empty()) {
        EXPECT_TRUE(std::holds_alternative<Done>(answer));
        break;
      } else {
        if (flying[0].id % 7 == lost_remainder) {
          strategy->lose(flying[0].id);
        } else if (auto candidate = strategy->tell(pretend(flying[0]))) {
          candidates.push_back(std::move(*candidate));
        }
        flying.pop_front();
      }
    }
    return graphs;
  }

  std::unique_ptr<Strategy> strategy;
  std::int64_t evaluations_left = 60;
  int lost_remainder = -1;
  std::deque<Job> flying{};
  std::vector<Candidate> candidates{};
};

Task small_task(std::uint64_t seed = 0, SizeLimits limits = {.weights = 3000}) {
  Task task = task_for(bars(40));
  task.seed = seed;
  task.limits = limits;
  return task;
}

ExactSettings small_exact() {
  ExactSettings settings;
  settings.population = 6;
  return settings;
}

class EachStrategy : public testing::TestWithParam<std::string> {
 protected:
  static Driver driver(const Task& task) {
    ExactSettings fast = fast_exact_settings();
    fast.simplex = true;
    if (GetParam() == "convneat") return {convneat_search({.population = 4, .generations = 0}, task)};
    if (GetParam() == "layered") return {layered_search({}, task)};
    return {exact_search(GetParam() == "exact" ? small_exact() : fast, task)};
  }
};

TEST_P(EachStrategy, TheSeedDecidesTheSearch) {
  const auto graphs = driver(small_task(1)).run(30);
  EXPECT_EQ(driver(small_task(1)).run(30), graphs);
  EXPECT_NE(driver(small_task(2)).run(30), graphs);
}

TEST_P(EachStrategy, ARestoredOneGoesOnAsTheOriginalDoes) {
  for (const int steps : {1, 3, 20, 61}) {
    Driver original = driver(small_task());
    original.run(steps);
    Driver restored = driver(small_task());
    restored.strategy->restore(Json::from_cbor(Json::to_cbor(original.strategy->save())));
    restored.flying = original.flying;
    restored.evaluations_left = original.evaluations_left;
    EXPECT_EQ(restored.run(100), original.run(100));
    EXPECT_EQ(restored.strategy->save(), original.strategy->save());
  }
}

TEST_P(EachStrategy, SpendsItsEvaluationsWithinTheLimitsThoughJobsAreLost) {
  for (int remainder = 0; remainder < 7; ++remainder) {
    Driver lossy = driver(small_task(0, {2000, 30000}));
    lossy.lost_remainder = remainder;
    lossy.evaluations_left = 30;
    for (const Graph& graph : lossy.run(1000)) EXPECT_TRUE(SizeLimits(2000, 30000).allow(graph));
    EXPECT_LE(lossy.evaluations_left, 0);
    EXPECT_GE(lossy.candidates.size(), 24);
  }
}

TEST_P(EachStrategy, AnImpossibleLimitIsRefusedWithOneThatWorks) {
  const std::string message = refusal([] { driver(small_task(0, {.weights = 5})); });
  ASSERT_THAT(message, HasSubstr("the size limit is too small"));
  const int smallest = std::stoi(message.substr(message.find_first_of("123456789")));
  EXPECT_FALSE(driver(small_task(0, {.weights = smallest})).run(10).empty());
  EXPECT_THAT(refusal([&] { driver(small_task(0, {.weights = smallest - 1})); }), HasSubstr("too small"));
}

TEST_P(EachStrategy, SelectionFindsWhatTheFitnessRewards) {
  Driver search = driver(small_task(0, {.weights = GetParam() == "convneat" ? 30000 : 3000}));
  search.run(1000);
  std::size_t first = 0;
  std::size_t most = 0;
  for (const Candidate& candidate : search.candidates) {
    const std::size_t edges = candidate.model.network.graph.edges.size();
    if (candidate.parents.empty()) first = std::max(first, edges);
    most = std::max(most, edges);
  }
  EXPECT_GE(most, first + 8);
}

INSTANTIATE_TEST_SUITE_P(Named, EachStrategy, testing::Values("exact", "exact_fast", "convneat", "layered"),
                         [](const auto& test) { return test.param; });

bool has_trained_weights(const Job& job) {
  return std::ranges::any_of(job.network.weights.values(), [](float value) { return value >= 1000; });
}

TEST(Exact, StartsMinimalAndFillsThePopulationWithoutWaiting) {
  const auto strategy = exact_search(small_exact(), small_task());
  const Job first = std::get<Order>(strategy->ask({})).job;
  EXPECT_EQ(first.network.graph.nodes.size(), 5);
  EXPECT_EQ(cost_of(first.network.graph).weights, 4 * 120);
  for (int i = 0; i < 30; ++i) ASSERT_TRUE(std::holds_alternative<Order>(strategy->ask({})));
  const Json population = strategy->save().at("population");
  ASSERT_EQ(population.size(), 6);
  for (const Json& member : population) EXPECT_EQ(member.get<Member>().fitness, kUnfit);
}

TEST(Exact, ChildrenInheritTrainedWeightsUnlessThatIsOff) {
  for (const bool inherits : {true, false}) {
    ExactSettings settings = small_exact();
    settings.breeding.inherit_weights = inherits;
    Driver search{exact_search(settings, small_task())};
    search.run(40);
    for (const Job& job : search.flying) EXPECT_EQ(has_trained_weights(job), inherits);
  }
}

TEST(Exact, ThePapersSearchTypesUseTheirOwnOperators) {
  for (const auto& [nodes, pooling] : {std::pair(false, false), {true, false}, {false, true}, {true, true}}) {
    ExactSettings settings = small_exact();
    std::tie(settings.node_operators, settings.pooling) = std::pair(nodes, pooling);
    Driver search{exact_search(settings, small_task(0, {})), 200};
    search.run(1000);
    const Json counts = search.strategy->summary().at("operators");
    EXPECT_EQ(counts.contains("add_node"), nodes);
    EXPECT_EQ(counts.contains("alter_edge_type"), pooling);
    EXPECT_NEAR(counts.at("crossover").at("generated").get<int>(), 40, 20);
    EXPECT_GT(counts.at("split_edge").at("inserted"), counts.at("disable_edge").at("inserted"));
  }
}

TEST(Exact, GenomesStayNearTheSizeOfWhatTheyExpress) {
  ExactSettings settings = small_exact();
  settings.breeding.crossover_rate = 0.5;
  settings.breeding.dormant_ratio = 0;
  Driver search{exact_search(settings, small_task(0, {.weights = 1500})), 600};
  search.run(600);
  const Json state = search.strategy->save();
  for (const Member& member : state.at("population").get<std::vector<Member>>()) {
    const Genome& genome = member.genome;
    EXPECT_LE(genome.edges.size(), expressed(genome).value_or(Genome()).edges.size() + 50);
    EXPECT_LE(member.weights.size(), genome.edges.size() + 4 * genome.nodes.size());
  }
}

TEST(Exact, AShortTimeShrinksTheScaleAndSaysSo) {
  Task task = small_task();
  task.class_counts.assign(4, 10000);
  task.seconds = 10;
  std::string said;
  task.note = [&](const std::string& text) { said = text; };
  EXPECT_LT(std::get<Order>(exact_search({}, task)->ask({})).job.end, 40000);
  EXPECT_THAT(said, HasSubstr("To fit the time"));
  ExactSettings full;
  full.fit_to_time = false;
  EXPECT_EQ(std::get<Order>(exact_search(full, task)->ask({})).job.end, 120000);
}

TEST(Layered, EachAgeIncludesItsUnchangedParentAndRandomSearchInheritsNothing) {
  Driver evolution{layered_search({}, small_task())};
  evolution.run(1000);
  EXPECT_GE(evolution.strategy->summary().at("operators").at("copy").at("generated"), 5);

  LayeredSettings settings;
  settings.search = Exploration::random;
  Driver random{layered_search(settings, small_task())};
  random.run(20);
  for (const Job& job : random.flying) EXPECT_FALSE(has_trained_weights(job));
  EXPECT_GE(random.strategy->summary().at("operators").at("random").at("generated"), 10);
}

TEST(LongTraining, EndsWithTheClockThoughItsFirstGuessIsWrong) {
  for (const double guess : {3e3, 1e4, 4e4}) {
    LongTraining training{.images_per_second = guess};
    double left = 60;
    while (!training.is_finished()) {
      Job job;
      training.plan(job, kUncounted, left);
      Result result{.end = job.end,
                    .validation = Score{0, {1}, {1}},
                    .training_seconds = static_cast<double>(job.end - job.begin) / 1e4};
      left -= result.training_seconds;
      training.absorb(result);
    }
    EXPECT_NEAR(left, 0, 0.1);
  }
}

}  // namespace
}  // namespace evoconv
