#include <set>

#include "evolve/exact/adaptation.h"
#include "evolve/exact/space.h"
#include "network/pool_windows.h"
#include "support/support.h"

namespace evoconv {
namespace {

TEST(ExactFast, RatesFollowGainsAndTurnFromGrowthToPruning) {
  const Operators operators = graph_operators();
  const auto odds = [&](const OperatorGains& gains, double progress) {
    const std::vector<double> weights = adapted_weights(operators, gains, progress);
    const auto of = [&](const char* name) {
      return weights[std::ranges::find(operators, name, &Operator::name) - operators.begin()];
    };
    return of("add_node") / of("disable_edge");
  };
  EXPECT_GT(odds({}, 0), 4);
  EXPECT_LT(odds({}, 1), 1);
  OperatorGains gains;
  for (int i = 0; i < 50; ++i) {
    record_gain(gains, "add_node+resize", false);
    record_gain(gains, "disable_edge", true);
  }
  EXPECT_LT(odds(gains, 0), odds({}, 0) / 4);
}

TEST(ExactFast, TheSimplexStepRunsFromTheMeanPastTheBest) {
  std::vector<Member> members(5);
  for (int i = 0; i < 5; ++i)
    members[i] = {.fitness = 5.0 - i, .hyperparameters = {0.1 * (i + 1), 0.9, 0.5, 0.9, 0.001, 0.9}};
  std::set<double> rates;
  Random random(0);
  for (int i = 0; i < 500; ++i)
    rates.insert(with_hyperparameters({}, simplex_hyperparameters(members, {}, random)).rate);
  EXPECT_NEAR(*rates.begin(), 0.3 - 0.5 * 0.2, 0.01);
  EXPECT_NEAR(*rates.rbegin(), 0.3 + 1.5 * 0.2, 0.01);
}

TEST(ExactFast, OverlappingPoolsReachIntoTheNextWindow) {
  const Graph graph{plain_input({1, 7, 7}),
                    {{0, Role::input, {1, 7, 7}}, {1, Role::hidden, {1, 3, 3}}},
                    {{0, 1, Pooling{.kind = PoolKind::fractional_max, .overlap = 1}}}};
  const PoolWindows windows(graph, graph.edges[0]);
  EXPECT_THAT((std::array{windows.row(0).end, windows.row(1).begin, windows.row(2).end}), ElementsAre(3, 2, 7));
}

TEST(ExactFast, AGentleChildKeepsAResizedFiltersOverlapAndStartsNewOnesSmall) {
  const Task task = task_for(bars(40));
  const ExactSpace space(fast_exact_settings(), task);
  Innovations innovations;
  const Graph graph = space.lower(space.minimal_genome(innovations, 2)).value_or(Graph());
  const WeightKey kept{WeightKind::filter, graph.edges.at(0).weights};
  Random random(0);
  Weights parent;
  parent.set(kept, {{1, 1, 1, 2}, std::array{3.0F, 4.0F}});
  const Weights weights = space.inherit(graph, parent, random);
  EXPECT_EQ(std::ranges::count(weights.at(kept).values, 0), 118);
  EXPECT_EQ(weights.at(kept).values[6 * 10 + 5], 4);
  for (const float value : weights.at({WeightKind::filter, graph.edges.at(1).weights}).values)
    EXPECT_NEAR(value, 0, 0.06F);
}

}  // namespace
}  // namespace evoconv
