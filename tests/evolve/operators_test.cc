// Properties of every registered operator, and what the paper says of particular ones.
#include <algorithm>
#include <set>

#include "base/arithmetic.h"
#include "evolve/exact/space.h"
#include "evolve/layered/seeds.h"
#include "support/support.h"

namespace evoconv {
namespace {

/// A strategy's genes, and a genome to work on.
struct Bench {
  explicit Bench(bool is_layered) : task(task_for(bars(20, 3, {2, 16, 13}))) {
    if (is_layered) {
      auto layered = std::make_unique<LayeredSpace>(task.input, kRelu);
      layered->envelope = {{.weights = 4000}, 1e6};
      genome = seed_genome(SeedShape::mixed, *layered, layered->envelope, 3, innovations);
      space = std::move(layered);
    } else {
      ExactSettings settings;
      settings.pooling = true;
      auto exact = std::make_unique<ExactSpace>(settings, task);
      genome = exact->minimal_genome(innovations, 3);
      space = std::move(exact);
    }
    operators = BreedingSettings(is_layered ? layered_operators() : exact_operators()).operators;
  }

  bool apply(const Operator& op, Random& random) {
    Mutation mutation{genome, innovations, *space, random};
    return op.apply(mutation);
  }

  bool apply(std::string_view name, Random& random) {
    return apply(*std::ranges::find(operators, name, &Operator::name), random);
  }

  [[nodiscard]] std::vector<EdgeGene> edges_at(Id EdgeGene::* end, Id node) const {
    std::vector<EdgeGene> edges = genome.edges;
    std::erase_if(edges, [&](const EdgeGene& edge) { return !edge.enabled || edge.*end != node; });
    return edges;
  }

  Task task;
  Innovations innovations;
  std::unique_ptr<Space> space;
  Genome genome;
  Operators operators;
};

void expect_well_formed(const Genome& genome, const Innovations& innovations) {
  EXPECT_EQ(std::ranges::adjacent_find(genome.nodes, std::greater_equal(), &NodeGene::innovation), genome.nodes.end());
  EXPECT_EQ(std::ranges::adjacent_find(genome.edges, std::greater_equal(), &EdgeGene::innovation), genome.edges.end());
  for (const NodeGene& node : genome.nodes) {
    EXPECT_TRUE(is_sound(node.shape));
    EXPECT_EQ(node.role == Role::hidden, node.depth > 0 && node.depth < 1);
    EXPECT_TRUE(node.enabled || node.role == Role::hidden);
  }
  for (const EdgeGene& edge : genome.edges) {
    EXPECT_LT(genome.node(edge.from).depth, genome.node(edge.to).depth);
    EXPECT_EQ(edge.innovation, innovations.edges.at({edge.from, edge.to}));
    EXPECT_TRUE(!edge.enabled || (genome.node(edge.from).enabled && genome.node(edge.to).enabled));
  }
}

void expect_effect(const Effect& effect, const Genome& before, const Genome& after) {
  const auto enabled = [](const auto& genes) {
    return std::ranges::count_if(genes, [](const auto& gene) { return gene.enabled; });
  };
  EXPECT_EQ(enabled(after.nodes) - enabled(before.nodes), effect.nodes);
  if (effect.edges) {
    EXPECT_EQ(enabled(after.edges) - enabled(before.edges), *effect.edges);
  }
  const auto is_reshaped = [&](const NodeGene& old) { return after.node(old.innovation).shape != old.shape; };
  const auto is_relinked = [&](const EdgeGene& old) {
    return old.enabled && std::ranges::find(after.edges, old.innovation, &EdgeGene::innovation)->link != old.link;
  };
  EXPECT_EQ(std::ranges::count_if(before.nodes, is_reshaped), effect.reshapes ? 1 : 0);
  EXPECT_EQ(std::ranges::count_if(before.edges, is_relinked), effect.relinks ? 1 : 0);
}

class AnyStrategy : public testing::TestWithParam<bool> {};

TEST_P(AnyStrategy, AnySequenceOfOperatorsKeepsTheGenomeWellFormedAndEachDoesWhatItClaims) {
  std::set<std::string> applied;
  for_all_seeds(
      [&](Random& random) {
        Bench bench(GetParam());
        for (int step = 0; step < 60; ++step) {
          const Operator& op = random.pick(bench.operators);
          SCOPED_TRACE(op.name);
          const Genome before = bench.genome;
          if (!bench.apply(op, random)) {
            EXPECT_EQ(bench.genome, before);
            continue;
          }
          applied.insert(op.name);
          expect_well_formed(bench.genome, bench.innovations);
          expect_effect(op.effect, before, bench.genome);
        }
      },
      30);
  EXPECT_EQ(applied.size(), Bench(GetParam()).operators.size());
}

TEST_P(AnyStrategy, EveryChildIsAValidNetworkWithinTheLimits) {
  for_all_seeds(
      [&](Random& random) {
        const Bench bench(GetParam());
        BreedingSettings settings(GetParam() ? layered_operators() : exact_operators());
        for (Operator& op : settings.operators) op.weight = 1;
        Breeder breeder(settings, *bench.space, {4000, 400000});
        breeder.innovations = bench.innovations;
        std::vector<Member> members{{.genome = bench.genome}};
        for (int step = 0; step < 40; ++step) {
          const Child child = breeder.breed(std::span(members).last(std::min(4, count_of(members))), random);
          expect_well_formed(child.member.genome, breeder.innovations);
          validate(child.graph);
          EXPECT_EQ(child.graph.classes(), 3);
          EXPECT_LE(cost_of(child.graph).weights, 4000);
          EXPECT_LE(cost_of(child.graph).macs, 400000);
          EXPECT_EQ(WeightLayout(child.graph).flatten(child.network().weights).size(),
                    WeightLayout(child.graph).size());
          members.push_back(child.member);
        }
      },
      15);
}

INSTANTIATE_TEST_SUITE_P(Genes, AnyStrategy, testing::Bool(),
                         [](const auto& test) { return test.param ? "layered" : "exact"; });

TEST(ExactOperators, AreThePapersThirteenWithItsWeights) {
  std::map<std::string, double> weights;
  for (const Operator& op : ExactSettings().breeding.operators) weights[op.name] = op.weight;
  const std::map<std::string, double> paper{
      {"disable_edge", 2.5}, {"enable_edge", 2.5}, {"split_edge", 3},     {"add_edge", 3},   {"resize", 2},
      {"resize_x", 1},       {"resize_y", 1},      {"add_node", 3},       {"split_node", 2}, {"merge_nodes", 2},
      {"disable_node", 1.5}, {"enable_node", 1.5}, {"alter_edge_type", 2}};
  EXPECT_EQ(weights, paper);
}

TEST(ExactOperators, SplittingAnEdgePutsAHalfSizedNodeHalfWay) {
  Bench bench(false);
  Random random(0);
  ASSERT_TRUE(bench.apply("split_edge", random));
  const NodeGene added = bench.genome.nodes.back();
  EXPECT_EQ(added.shape, (Shape{1, 9, 7}));
  EXPECT_EQ(added.depth, 0.5);
  const EdgeGene old = *std::ranges::find(bench.genome.edges, false, &EdgeGene::enabled);
  EXPECT_EQ(bench.edges_at(&EdgeGene::to, added.innovation).at(0).from, old.from);
  EXPECT_EQ(bench.edges_at(&EdgeGene::from, added.innovation).at(0).to, old.to);
}

TEST(ExactOperators, ResizingMovesTheNamedSidesByOneOrTwo) {
  std::set<std::pair<int, int>> changes;
  for_all_seeds(
      [&](Random& random) {
        for (const std::string name : {"resize", "resize_x", "resize_y"}) {
          Bench bench(false);
          bench.apply("split_edge", random);
          bench.apply(name, random);
          const Shape shape = bench.genome.nodes.back().shape;
          EXPECT_EQ(shape.height == 9, name == "resize_x");
          EXPECT_EQ(shape.width == 7, name == "resize_y");
          changes.emplace(shape.height - 9, shape.width - 7);
        }
      },
      30);
  EXPECT_EQ(changes.size(), 12);
  EXPECT_EQ(*changes.begin(), std::pair(-2, -2));
  EXPECT_EQ(*changes.rbegin(), std::pair(2, 2));
}

TEST(ExactOperators, SplittingANodeAndMergingItsHalvesRestoresItsNeighbours) {
  for_all_seeds(
      [](Random& random) {
        Bench bench(false);
        const auto neighbours = [&](const NodeGene& node) {
          std::map<Id, LinkType> found;
          for (const EdgeGene& edge : bench.edges_at(&EdgeGene::to, node.innovation)) found[edge.from] = edge.link.type;
          EXPECT_FALSE(found.empty());
          for (const EdgeGene& edge : bench.edges_at(&EdgeGene::from, node.innovation)) found[edge.to] = edge.link.type;
          EXPECT_EQ(bench.genome.node(found.rbegin()->first).role, Role::output);
          return found;
        };
        bench.apply("add_node", random);
        const NodeGene parent = bench.genome.nodes.back();
        const auto before = neighbours(parent);
        ASSERT_TRUE(bench.apply("split_node", random));
        for (const NodeGene& half : std::span(bench.genome.nodes).last(2))
          EXPECT_THAT(neighbours(half), testing::IsSubsetOf(before));
        ASSERT_TRUE(bench.apply("merge_nodes", random));
        const NodeGene merged = bench.genome.nodes.back();
        EXPECT_EQ(neighbours(merged), before);
        EXPECT_EQ(std::tie(merged.depth, merged.shape), std::tie(parent.depth, parent.shape));
      },
      30);
}

TEST(Crossover, KeepsSharedEdgesAndOthersAtTheirParentsRates) {
  Bench bench(false);
  Random random(0);
  bench.apply("split_edge", random);
  Genome other = bench.genome;
  const Id shared_node = other.nodes.back().innovation;
  bench.genome.node(shared_node).shape.width = 3;
  bench.apply("add_edge", random);
  std::swap(other, bench.genome);
  const Genome fitter = std::exchange(other, {});
  bench.apply("add_node", random);
  other = bench.genome;

  constexpr int kChildren = 1000;
  std::map<Id, double> rates;
  for (int i = 0; i < kChildren; ++i) {
    const Genome child = crossover(fitter, other, {}, random);
    ASSERT_EQ(child.edges.size(), other.edges.size() + 1);
    ASSERT_EQ(child.node(shared_node).shape.width, 3);
    for (const EdgeGene& edge : child.edges) rates[edge.innovation] += edge.enabled ? 1.0 / kChildren : 0;
  }
  EXPECT_NEAR(rates[fitter.edges.back().innovation], 0.8, 0.05);
  EXPECT_NEAR(rates[other.edges.back().innovation], 0.4, 0.05);
  for (const EdgeGene& edge : std::span(fitter.edges).first(fitter.edges.size() - 1)) {
    EXPECT_NEAR(rates[edge.innovation], edge.enabled ? 1 : 0, 1e-9);
  }
}

TEST(Genome, ExpressesOnlyPathsFromAnInputToAnOutput) {
  Bench bench(false);
  Genome& genome = bench.genome;
  const Genome minimal = genome;
  genome.add_edge(bench.innovations, 0, genome.add_node(bench.innovations, Role::hidden, 0.5, {}), {});
  EXPECT_EQ(expressed(genome), minimal);
  for (EdgeGene& edge : genome.edges) edge.enabled = edge.to != minimal.nodes.back().innovation;
  EXPECT_FALSE(expressed(genome));
}

TEST(Population, TwinsCompeteWithEachOtherAndOthersWithTheWorst) {
  Bench bench(false);
  Random random(0);
  std::vector<Genome> genomes;
  while (genomes.size() < 3 && bench.apply("split_edge", random)) genomes.push_back(bench.genome);
  Population population(2);
  const auto insert = [&](int genome, double fitness) {
    return population.insert({genome, genomes[genome], {}, fitness});
  };
  EXPECT_TRUE(insert(0, kUnfit));
  EXPECT_TRUE(insert(0, 5));
  EXPECT_FALSE(population.is_full());
  EXPECT_TRUE(insert(1, 9));
  EXPECT_FALSE(insert(0, 6));
  EXPECT_FALSE(insert(2, 10));
  EXPECT_TRUE(insert(2, 1));
  EXPECT_THAT(population.members(), ElementsAre(testing::Field(&Member::id, 2), testing::Field(&Member::id, 0)));
}

}  // namespace
}  // namespace evoconv
