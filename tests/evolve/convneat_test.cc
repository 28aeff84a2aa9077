#include <numeric>
#include <set>

#include "engine/reference/reference.h"
#include "evolve/convneat/breeding.h"
#include "support/support.h"

namespace evoconv::convneat {
namespace {

/// Judged without `Genome::is_valid`.
void expect_valid(const Genome& genome, const Shape& image) {
  ASSERT_FALSE(genome.paths.empty());
  std::set<Id> used;
  for (const PathGene& path : genome.paths) {
    EXPECT_EQ(std::set(path.nodes.begin(), path.nodes.end()).size(), path.nodes.size());
    EXPECT_TRUE(std::ranges::is_partitioned(path.nodes, [&](Id id) { return !genome.node(id).is_dense(); }));
    used.insert(path.nodes.begin(), path.nodes.end());
  }
  EXPECT_EQ(used.size(), genome.nodes.size());
  const Graph graph = lower(genome, plain_input(image), 3);
  EXPECT_NO_THROW(validate(graph));
  EXPECT_EQ(parse_genome(Json(genome).dump(), image), genome);
}

std::vector<double> flat(const Graph& graph, const Weights& weights) {
  const std::vector<float> values = WeightLayout(graph).flatten(weights);
  return {values.begin(), values.end()};
}

struct Convneat : testing::Test {
  [[nodiscard]] Graph graph_of(const Genome& genome) const { return lower(genome, plain_input(images.shape), 3); }

  [[nodiscard]] std::vector<double> logits(const Genome& genome, const Weights& weights) const {
    const Graph graph = graph_of(genome);
    return reference::Evaluator(graph, false).forward(flat(graph, weights), {&images, indices});
  }

  /// Of the sum of the logits, by a tensor's values.
  [[nodiscard]] std::vector<double> gradient(const Genome& genome, const Weights& weights, WeightKey key) const {
    const Graph graph = graph_of(genome);
    reference::Evaluator evaluator(graph, true);
    const std::size_t count = evaluator.forward(flat(graph, weights), {&images, indices}).size();
    const std::vector<double> all = evaluator.backward(std::vector<double>(count, 1));
    const auto first = all.begin() + WeightLayout(graph).offset(key.kind, key.id);
    return {first, first + std::ssize(weights.at(key).values)};
  }

  Random random{4};
  Images images = noise_images({3, 9, 8}, 2, 3, random);
  std::vector<int> indices{0, 1};
  // Node 2 stands first, second and before a dense node.
  Genome shared{{{2, {2, 3}}, {3, {3, 1}}, {4, {}, 5}}, {{5, {2}}, {6, {3, 2}}, {7, {2, 4}}}};
};

TEST_F(Convneat, NoSequenceOfOperatorsGivesAnInvalidPath) {
  for_all_seeds(
      [](Random& seeded) {
        const Shape image{seeded.between(1, 3), seeded.between(1, 14), seeded.between(1, 14)};
        Id next = kFirstId + 1;
        std::array<Genome, 2> genomes{Genome{{}, {{kFirstId}}}, Genome{{}, {{kFirstId}}}};
        const std::vector<Operator> all = operators();
        for (int step = 0; step < 40; ++step) {
          Genome& genome = genomes[step % 2];
          const Genome before = genome;
          Mutation mutation{genome, next, image, seeded};
          const auto cross = seeded.chance(0.5) ? cross_paths : splice_paths;
          const bool changed = seeded.chance(0.2) ? cross(mutation, genomes[1 - step % 2])
                                                  : all[seeded.below(step < 12 ? 3 : 6)].apply(mutation);
          EXPECT_EQ(changed, genome != before);
          Weights none;
          if (seeded.chance(0.2)) merge_duplicates(genome, none);
          expect_valid(genome, image);
        }
      },
      60);
}

TEST_F(Convneat, ASharedPrefixStandsOnceAndASharedFilterIsCountedOnce) {
  const Graph graph = graph_of(shared);
  EXPECT_EQ(std::ranges::count(graph.edges, 2, &Edge::weights), 2);
  const int mixes = 3 + 3;
  const int filters = 6 + 1 + 3 + 1;
  EXPECT_EQ(cost_of(graph).weights, mixes + filters + (48 * 5 + 5) + 3 * (48 + 36 + 5 + 1));
}

TEST_F(Convneat, TheGradientOfASharedFilterIsTheSumOverItsPathsAndMatchesFiniteDifferences) {
  const Graph graph = graph_of(shared);
  Weights weights = WeightLayout(graph).unflatten(random_weights(graph, random));
  weights.at({WeightKind::bias, 2}).values[0] = weights.at({WeightKind::bias, 3}).values[0] = 2;
  for (const WeightKey key : {WeightKey{WeightKind::filter, 2}, WeightKey{WeightKind::bias, 2}}) {
    const std::vector<double> whole = gradient(shared, weights, key);
    for (std::size_t i = 0; i < whole.size(); ++i) {
      double sum = 0;
      for (const PathGene& path : shared.paths) {
        const double part = gradient({shared.nodes, {path}}, weights, key)[i];
        EXPECT_NE(part, 0);
        sum += part;
      }
      EXPECT_NEAR(whole[i], sum, 1e-9);
      const auto moved = [&](float step) {
        Weights other = weights;
        other.at(key).values[i] += step;
        const std::vector<double> values = logits(shared, other);
        return std::pair(std::accumulate(values.begin(), values.end(), 0.0), double{other.at(key).values[i]});
      };
      const auto [above, high] = moved(1e-5F);
      const auto [below, low] = moved(-1e-5F);
      EXPECT_NEAR(whole[i], (above - below) / (high - low), 1e-5);
    }
  }
}

TEST_F(Convneat, MergingDuplicatePathsLeavesTheLogits) {
  shared.paths.push_back({8, {3, 2}});
  Weights weights = initialise(graph_of(shared), random);
  weights.at({WeightKind::bias, 2}).values[0] = 2;
  const std::vector<double> before = logits(shared, weights);
  merge_duplicates(shared, weights);
  EXPECT_EQ(shared.paths.size(), 3);
  EXPECT_THAT(logits(shared, weights), testing::Pointwise(testing::DoubleNear(1e-5), before));
}

TEST_F(Convneat, AGenerationWaitsForAllItsChildrenAndTheFittestOfBothSurvive) {
  ConvneatSettings settings{.population = 3, .generations = 2, .paper_only = true};
  const auto strategy = convneat_search(settings, task_for(bars(40)));
  std::optional<Candidate> last;
  for (const auto& losses : {std::array{2.0, 6.0, 4.0}, std::array{5.0, 1.0, 3.0}}) {
    std::vector<Job> jobs;
    for (Answer answer = strategy->ask({}); std::holds_alternative<Order>(answer); answer = strategy->ask({}))
      jobs.push_back(std::get<Order>(answer).job);
    ASSERT_EQ(jobs.size(), 3);
    for (const Job& job : jobs) {
      last = strategy->tell(
          {.id = job.id, .weights = job.network.weights, .validation = Score{losses[job.id % 3], {2}, {1}}});
    }
  }
  EXPECT_TRUE(std::holds_alternative<Done>(strategy->ask({})));
  EXPECT_THAT(last.value_or(Candidate()).population, ElementsAre(4, 0, 5));
  EXPECT_EQ(strategy->summary().at("fitness"), 4);
  EXPECT_FALSE(strategy->summary().at("operators").contains("delete_path"));
}

}  // namespace
}  // namespace evoconv::convneat
