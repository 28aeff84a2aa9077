#include <array>
#include <cmath>

#include "base/json.h"
#include "engine/cpu/cpu.h"
#include "engine/host_engine.h"
#include "engine/optimiser.h"
#include "engine/reference/reference.h"
#include "engine/sampler.h"
#include "support/support.h"

namespace evoconv {
namespace {

/// A 3x3 convolution with batch norm, then a dense layer.
Network small_network(const Input& input, int classes, std::uint64_t seed = 0) {
  const Shape maps{4, input.image.height, input.image.width};
  const Graph graph{input,
                    {{0, Role::input, input.image},
                     {.id = 1, .shape = maps, .norm = Norm::before_activation, .activation = kRelu},
                     {.id = 2, .role = Role::output, .shape = {classes, 1, 1}, .bias = true}},
                    {{0, 1, Convolution{.kernel = {3, 3}, .padding = {1, 1}}, 0},
                     {1, 2, Convolution{.kernel = {maps.height, maps.width}}, 1}}};
  Random random(seed);
  return {graph, initialise(graph, random)};
}

struct Training : testing::Test {
  [[nodiscard]] Job job(std::int64_t end) const {
    return {.network = small_network(task_for(data).input, 4),
            .recipe = {.batch = 20, .length = end, .period = 200},
            .end = end,
            .scoring = {.images = 1000}};
  }

  static Score score(const Result& result) { return result.validation.value_or(Score()); }

  Dataset data = bars(300);
  HostEngine engine{data, cpu::backend()};
};

TEST(Recipe, FollowsThePapersSchedule) {
  const Recipe recipe{.period = 100};
  EXPECT_FLOAT_EQ(rates_at(recipe, 99).rate, 0.0125F);
  const Rates third = rates_at(recipe, 200);
  EXPECT_FLOAT_EQ(third.rate, 0.0125F * 0.95F * 0.95F);
  EXPECT_FLOAT_EQ(third.decay, 0.0005F * 0.95F * 0.95F);
  EXPECT_FLOAT_EQ(third.momentum, 0.99F - 0.49F * 0.95F * 0.95F);
}

TEST(Recipe, TheLinearScheduleRisesAndEndsAtZero) {
  const Recipe recipe{.batch = 2, .schedule = Schedule::linear, .rate = 1, .warmup = 0.1, .length = 100};
  EXPECT_FLOAT_EQ(rates_at(recipe, 4).rate, 0.5F);
  EXPECT_FLOAT_EQ(rates_at(recipe, 59).rate, 0.4F);
  EXPECT_EQ(rates_at(recipe, 100).rate, 0);
}

TEST(Optimiser, MatchesValuesFromPyTorch) {
  const Json known =
      Json::parse(read_file(Path(EVOCONV_SOURCE_DIR) / "tests/engine/torch_values.json")).at("optimisers");
  Graph graph = small_network(plain_input({1, 2, 2}), 2).graph;
  const WeightLayout layout(graph);
  ThreadPool pool(1);
  for (const Method method : {Method::nesterov, Method::adamw, Method::muon}) {
    Optimiser optimiser(graph, layout, {.optimiser = method}, {});
    std::vector<float> weights = known.at("start");
    weights.resize(layout.size());
    for (std::vector<float> gradient : known.at("gradients")) {
      gradient.resize(layout.size());
      optimiser.step(weights, std::array{std::span(gradient)}, std::array{1.0F}, {0.1F, 0.08F, 0.8F, 0.01F}, pool);
    }
    weights.resize(known["start"].size());
    const std::vector<float> expected = known.at(std::string(name_of(method)));
    EXPECT_THAT(weights, testing::Pointwise(testing::FloatNear(1e-4), expected)) << name_of(method);
  }
}

TEST(Score, CountsByClass) {
  const Score score =
      score_logits(std::array{1.0F, 0.0F, 1.0F, 0.0F, 1.0F, 0.0F, 1.0F, 0.0F}, std::array{0, 0, 0, 1}, 2);
  EXPECT_EQ(score.accuracy(), 0.75);
  EXPECT_EQ(score.balanced_accuracy(), 0.5);
  EXPECT_NEAR(score.loss, 4 * std::log(1 + std::exp(-1)) + 1, 1e-6);
}

TEST_F(Training, AnEpochHoldsEachTrainingImageOnceAndNoOther) {
  std::vector<int> epoch(data[Split::train].size());
  Sampler(data, 0, 5).draw(3 * std::ssize(epoch), epoch);
  EXPECT_NE(epoch, data[Split::train]);
  EXPECT_THAT(epoch, testing::UnorderedElementsAreArray(data[Split::train]));
}

TEST_F(Training, BalancingDrawsARareClassAsOftenAsACommonOne) {
  std::erase_if(data[Split::train], [&](int index) { return data.images.labels[index] == 0 && index > 70; });
  std::vector<int> drawn(data[Split::train].size());
  Sampler(data, 1, 5).draw(0, drawn);
  data[Split::test] = drawn;
  EXPECT_THAT(data.class_counts(Split::test), testing::Each(AllOf(testing::Ge(45), testing::Le(46))));
}

TEST_F(Training, EachOptimiserLearns) {
  for (const Method method : {Method::nesterov, Method::adamw, Method::muon}) {
    Job learning = job(2000);
    learning.recipe.optimiser = method;
    EXPECT_GT(score(engine.run(learning)).accuracy(), 0.9) << name_of(method);
  }
}

TEST_F(Training, BothBackendsTakeTheSameSteps) {
  EXPECT_NEAR(score(engine.run(job(100))).loss, score(HostEngine(data, reference::backend()).run(job(100))).loss, 1e-2);
}

TEST_F(Training, SlicesOnAnyThreadsAddUpToTheWholeExactly) {
  Job whole = job(600);
  whole.recipe.optimiser = Method::muon;
  whole.recipe.shard = 8;
  whole.recipe.augmentation = {.shift = 0.1, .affine = 0.1};
  Job slice = whole;
  slice.threads = 2;
  slice.is_slice = true;
  slice.end = 260;
  Result first = engine.run(slice);
  std::tie(slice.network.weights, slice.state, slice.begin, slice.end) =
      std::tie(first.weights, first.state, first.end, whole.end);
  EXPECT_EQ(engine.run(slice).weights, engine.run(whole).weights);
}

TEST_F(Training, KeepsTheWeightsOfTheBestEpoch) {
  for (const int index : data[Split::validation]) data.images.labels[index] = (data.images.labels[index] + 1) % 4;
  Job worsening = job(1000);
  worsening.scoring.every = 200;
  const Result result = engine.run(worsening);
  ASSERT_EQ(result.curve.size(), 5);
  EXPECT_EQ(score(result).mean_loss(), result.curve[0].validation_loss);
  EXPECT_GT(result.curve[4].validation_loss, result.curve[0].validation_loss);
  EXPECT_EQ(result.weights, engine.run(job(200)).weights);
}

TEST_F(Training, ValidationImagesAreNeverTrainedOn) {
  const Weights before = engine.run(job(600)).weights;
  const Job same = job(600);
  for (const int index : data[Split::validation]) data.images.labels[index] = 0;
  EXPECT_EQ(engine.run(same).weights, before);
}

TEST_F(Training, AStoppedJobIsStillScored) {
  std::stop_source stop;
  stop.request_stop();
  Job stopped = job(1'000'000);
  stopped.stop = stop.get_token();
  const Result result = engine.run(stopped);
  EXPECT_EQ(result.end, 20);
  EXPECT_TRUE(result.validation);
}

TEST_F(Training, DivergenceIsAFailureWithoutAScore) {
  Job wild = job(2000);
  wild.recipe.rate = 1e30;
  const Result result = engine.run(wild);
  EXPECT_EQ(result.failure, "diverged");
  EXPECT_FALSE(result.validation);
}

TEST_F(Training, ATeacherStandsInForTheLabels) {
  Job student = job(2000);
  student.teacher = std::make_shared<Network>(Network{student.network.graph, engine.run(student).weights});
  student.recipe.distillation = 1;
  for (const int index : data[Split::train]) data.images.labels[index] = 0;
  EXPECT_GT(score(engine.run(student)).accuracy(), 0.9);
}

TEST_F(Training, SurvivesABatchOfOneAndFewerImagesThanABatch) {
  data[Split::train].resize(3);
  for (const int batch : {1, 50}) {
    Job tiny = job(100);
    tiny.recipe.batch = batch;
    EXPECT_EQ(engine.run(tiny).failure, "");
  }
}

}  // namespace
}  // namespace evoconv
