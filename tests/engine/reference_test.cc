#include "engine/reference/reference.h"

#include <cmath>
#include <numeric>

#include "network/network_json.h"
#include "support/support.h"

namespace evoconv {
namespace {

void expect_finite_differences_agree(const Graph& graph, Random& random) {
  const Images images = noise_images(graph.input.image, 3, 3, random);
  const std::vector<int> indices{0, 1, 2};
  const Batch batch{.images = &images, .indices = indices, .pooling_seed = random.seed()};
  const std::vector<float> start = random_weights(graph, random);
  std::vector<double> weights(start.begin(), start.end());
  std::vector<double> direction(indices.size() * graph.classes());
  for (double& value : direction) value = random.normal();

  reference::Evaluator evaluator(graph, true);
  const auto objective = [&] {
    const std::vector<double> logits = evaluator.forward(weights, batch);
    return std::inner_product(logits.begin(), logits.end(), direction.begin(), 0.0);
  };
  objective();
  const std::vector<double> gradient = evaluator.backward(direction);
  const WeightLayout layout(graph);
  for (const Slot& slot : layout.slots()) {
    if (is_statistic(slot.key.kind)) continue;
    constexpr double kStep = 1e-7;
    const std::int64_t place = slot.offset + random.below(slot.size);
    weights[place] = start[place] + kStep;
    const double above = objective();
    weights[place] = start[place] - kStep;
    const double below = objective();
    weights[place] = start[place];
    EXPECT_NEAR(gradient[place], (above - below) / (2 * kStep), 1e-5 * (1 + std::abs(gradient[place])))
        << slot.key.name();
  }
}

TEST(Reference, GradientsOfMapGraphsMatchFiniteDifferences) {
  for_all_seeds([](Random& random) { expect_finite_differences_agree(random_map_graph(random), random); }, 40);
}

TEST(Reference, GradientsOfLayerGraphsMatchFiniteDifferences) {
  for_all_seeds([](Random& random) { expect_finite_differences_agree(random_layer_graph(random), random); }, 30);
}

TEST(Reference, MatchesValuesFromPyTorch) {
  const Json cases = Json::parse(read_file(Path(EVOCONV_SOURCE_DIR) / "tests/engine/torch_values.json"));
  ASSERT_EQ(cases.at("networks").size(), 3);
  for (const Json& known : cases["networks"]) {
    const Graph graph = known.at("graph");
    const WeightLayout layout(graph);
    const auto flat = [&](const char* field) {
      std::vector<double> values;
      for (const Slot& slot : layout.slots()) {
        for (const double value : known.at(field).at(slot.key.name())) values.push_back(value);
      }
      return values;
    };
    const auto is_near = [](const std::vector<double>& expected) {
      return testing::Pointwise(testing::DoubleNear(1e-6), expected);
    };
    const Images images{graph.input.image, known.at("pixels"), {0, 0, 0}};
    const std::vector<int> indices{0, 1, 2};
    reference::Evaluator training(graph, true);
    EXPECT_THAT(training.forward(flat("weights"), {&images, indices}), is_near(known.at("training_logits")));
    EXPECT_THAT(training.backward(known.at("logit_gradient").get<std::vector<double>>()), is_near(flat("gradient")));
    EXPECT_THAT(reference::Evaluator(graph, false).forward(flat("weights"), {&images, indices}),
                is_near(known.at("inference_logits")));
  }
}

}  // namespace
}  // namespace evoconv
