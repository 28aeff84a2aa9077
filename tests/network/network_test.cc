#include <cmath>
#include <set>

#include "network/arena.h"
#include "network/cost.h"
#include "network/model.h"
#include "network/network_json.h"
#include "network/pool_windows.h"
#include "network/shape_file.h"
#include "support/support.h"

namespace evoconv {
namespace {

Graph one_edge(const Shape& source, const Shape& target, const decltype(Edge::operation)& operation) {
  return {plain_input(source),
          {{0, Role::input, source}, {1, Role::hidden, target}, {2, Role::output, {2, 1, 1}}},
          {{0, 1, operation, 0}, {1, 2, Convolution{.kernel = {target.height, target.width}}, 1}}};
}

Model random_model(Random& random) {
  const Graph graph = random.chance(0.5) ? random_map_graph(random) : random_layer_graph(random);
  return {{graph, initialise(graph, random)}, {"=a", "<b>", "猫 \"c\""}, "exact", "{}", {1, 2}};
}

TEST(Graph, ValidationNamesTheFault) {
  Graph graph = one_edge({1, 5, 5}, {1, 3, 7}, bridge({1, 5, 5}, {1, 3, 7}));
  validate(graph);
  graph.nodes[1].shape.width = 6;
  EXPECT_THAT(refusal([&] { validate(graph); }), HasSubstr("node 0 to node 1 does not fit"));
  graph.edges.erase(graph.edges.begin());
  graph.nodes[1].shape.width = 7;
  EXPECT_THAT(refusal([&] { validate(graph); }), HasSubstr("node 1 has no incoming edge"));
}

TEST(Cost, CountsTrainedValuesOnceAndEachMultiplication) {
  Graph graph = one_edge({4, 8, 8}, {6, 8, 8}, Convolution{.kernel = {3, 3}, .padding = {1, 1}, .groups = 2});
  graph.nodes[1].norm = Norm::before_activation;
  graph.edges.push_back(graph.edges[0]);
  const Cost cost = cost_of(graph);
  EXPECT_EQ(cost.weights, 6 * 2 * 9 + 2 * 6 + 2 * 6 * 64);
  EXPECT_EQ(cost.macs, 2 * 108 * 64 + 768);
  EXPECT_EQ(cost.training_flops, 4 * 2 * 108 * 64 + 6 * 768);
}

TEST(Weights, NewFiltersHaveHeVarianceOverAllEdgesOfTheNode) {
  Graph graph = one_edge({1, 60, 60}, {1, 1, 1}, Convolution{.kernel = {60, 60}});
  graph.edges.push_back({0, 1, graph.edges[0].operation, 7});
  Random random(0);
  const Weights weights = initialise(graph, random);
  double squares = 0;
  for (const float value : weights.at({WeightKind::filter, 7}).values) squares += value * value;
  EXPECT_NEAR(squares / 3600 / (2.0 / 7200), 1, 0.08);
}

TEST(Weights, AreInheritedByIdUnlessResized) {
  Random random(0);
  const Weights parent = initialise(one_edge({1, 5, 5}, {1, 3, 3}, bridge({1, 5, 5}, {1, 3, 3})), random);
  const Weights child = initialise(one_edge({1, 5, 5}, {1, 7, 7}, bridge({1, 5, 5}, {1, 7, 7})), random, parent);
  EXPECT_TRUE(std::ranges::equal(child.at({WeightKind::filter, 0}).values, parent.at({WeightKind::filter, 0}).values));
  EXPECT_EQ(child.at({WeightKind::filter, 1}).shape, (Sides{2, 1, 7, 7}));
}

TEST(Weights, ActAsAMapAndSurviveTheirBytes) {
  for_all_seeds([](Random& random) {
    std::array<Weights, 2> weights;
    std::array<std::map<WeightKey, std::vector<float>>, 2> maps;
    for (int step = 0; step < 20; ++step) {
      const int side = random.below(2);
      const WeightKey key{static_cast<WeightKind>(random.below(3)), random.below(5)};
      const std::vector<float>& values = maps[side][key] = std::vector(random.between(1, 4), static_cast<float>(step));
      weights[side].set(key, {{static_cast<int>(values.size())}, values});
    }
    weights[0].fill_from(weights[1], [](WeightKey key) { return key.id != 0; });
    std::erase_if(maps[1], [](const auto& entry) { return entry.first.id == 0; });
    maps[0].merge(maps[1]);
    ASSERT_EQ(weights[0].size(), maps[0].size());
    for (const auto& [key, values] : maps[0]) EXPECT_TRUE(std::ranges::equal(weights[0].at(key).values, values));

    Bytes bytes = to_bytes(weights[0]);
    from_bytes(bytes, weights[1]);
    EXPECT_EQ(weights[1], weights[0]);
    constexpr int kFirstSide = 18;
    ++bytes[kFirstSide];
    EXPECT_THAT(refusal([&] { from_bytes(bytes, weights[1]); }), HasSubstr("tensor"));
  });
}

TEST(PoolWindows, FractionalPoolsCoverTheSourceInNearlyEqualParts) {
  for_all_seeds([](Random& random) {
    const Shape source{1, random.between(1, 30), 1};
    const Shape target{1, random.between(1, 30), 1};
    const Graph graph = one_edge(source, target, Pooling{PoolKind::fractional_max});
    PoolWindows windows(graph, graph.edges[0]);
    if (random.chance(0.7)) windows.arrange(random.seed());
    std::vector<int> uses(source.height);
    std::set<int> sizes;
    for (int y = 0; y < target.height; ++y) {
      sizes.insert(windows.row(y).end - windows.row(y).begin);
      for (int i = windows.row(y).begin; i < windows.row(y).end; ++i) ++uses.at(i);
    }
    EXPECT_LE(*sizes.rbegin() - *sizes.begin(), 1);
    EXPECT_EQ(std::ranges::min(uses), std::max(1, target.height / source.height));
    EXPECT_EQ(std::ranges::max(uses), (target.height + source.height - 1) / source.height);
  });
}

TEST(PoolWindows, EachBatchDrawsItsOwnOrder) {
  const Graph graph = one_edge({1, 14, 11}, {1, 4, 5}, Pooling{PoolKind::fractional_max});
  PoolWindows windows(graph, graph.edges[0]);
  std::set<std::vector<int>> orders;
  for (int seed = 0; seed < 100; ++seed) {
    windows.arrange(seed);
    orders.insert({windows.row(0).end, windows.row(1).end, windows.row(2).end});
  }
  EXPECT_EQ(orders.size(), 6);  // the ways to order 4, 4, 3, 3
}

TEST(Arena, BuffersInUseTogetherNeverOverlapAndOthersShare) {
  for_all_seeds([](Random& random) {
    std::vector<Lifetime> buffers(20);
    for (Lifetime& buffer : buffers) {
      const int first = random.below(20);
      buffer = {random.between(1, 100), first, first + random.below(5)};
    }
    const ArenaPlan plan = plan_arena(buffers);
    for (int a = 0; a < 20; ++a) {
      EXPECT_LE(plan.offsets[a] + buffers[a].size, plan.size);
      for (int b = 0; b < a; ++b) {
        EXPECT_TRUE(buffers[a].last < buffers[b].first || buffers[b].last < buffers[a].first ||
                    plan.offsets[a] + buffers[a].size <= plan.offsets[b] ||
                    plan.offsets[b] + buffers[b].size <= plan.offsets[a]);
      }
    }
  });
  EXPECT_EQ(plan_arena({{10, 0, 1}, {10, 1, 2}, {10, 2, 3}}).size, 20);
}

TEST(ModelFile, KeepsEverything) {
  for_all_seeds(
      [](Random& random) {
        const Model model = random_model(random);
        const Model read = decode_model(encode_model(model));
        EXPECT_EQ(read.network.graph, model.network.graph);
        EXPECT_EQ(read.network.weights, model.network.weights);
        EXPECT_EQ(std::tie(read.classes, read.strategy, read.genome, read.trained_on),
                  std::tie(model.classes, model.strategy, model.genome, model.trained_on));
      },
      20);
}

TEST(ModelFile, ACutOrDamagedFileIsRefusedOrStillValid) {
  for_all_seeds([](Random& random) {
    std::string bytes = encode_model(random_model(random));
    EXPECT_THROW(decode_model(bytes.substr(0, random.below(std::ssize(bytes)))), InputError);
    bytes[random.below(static_cast<std::ptrdiff_t>(bytes.rfind("}}")))] = "0123456789-\"x"[random.below(13)];
    std::optional<Model> model;
    refusal([&] { model = decode_model(bytes); });
    if (model) {
      EXPECT_NO_THROW(validate(model->network.graph));
    }
  });
}

TEST(ModelFile, ANewerFormatAsksForAnUpgrade) {
  Random random(0);
  std::string bytes = encode_model(random_model(random));
  const std::string field = R"("evoconv_format":")";
  bytes[bytes.find(field) + field.size()] = '9';
  EXPECT_THAT(refusal([&] { decode_model(bytes); }), HasSubstr("upgrade evoconv"));
}

TEST(ShapeFile, BothFormsReadBack) {
  const Graph maps = parse_shape(read_file(Path(EVOCONV_SOURCE_DIR) / "bench/networks/evolved-42-pooled.json"));
  EXPECT_EQ(maps.nodes.size(), 42);
  EXPECT_EQ(cost_of(maps).macs, 487657);
  EXPECT_EQ(parse_shape(shape_json(maps).dump()), maps);
  Random random(0);
  const Graph layers = random_layer_graph(random);
  EXPECT_EQ(parse_shape(shape_json(layers).dump()), layers);
}

}  // namespace
}  // namespace evoconv
