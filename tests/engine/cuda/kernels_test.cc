// The CUDA engine against the reference. Each test runs on the emulator, and on a GPU if there is one.
#include <fmt/core.h>

#include <cmath>

#include "engine/cuda/cuda_engine.h"
#include "engine/cuda/emulator.h"
#include "engine/cuda/map_plan.h"
#include "engine/host_engine.h"
#include "engine/optimiser.h"
#include "engine/reference/reference.h"
#include "evoconv/error.h"
#include "support/support.h"

namespace evoconv::cuda {
namespace {

using Draw = Graph (*)(Random&);

/// Maps, filters and gradients are each rounded to bf16, whose relative error is at most 2^-8.
constexpr double kBf16Error = 4 * 0x1p-8;

/// Several tiles wide, with filters of more than 32 taps a row, many channels and more classes than a tile has.
Graph wide_graph(Random& random) {
  const Shape image{4, random.between(2, 4), random.between(50, 70)};
  const Shape narrow{1, random.between(1, 5), random.between(1, 17)};
  const Shape wide{1, random.between(1, 3), random.between(49, 66)};
  const Activation smooth{.knee = 4};
  return {plain_input(image),
          {{0, Role::input, image},
           {.id = 1, .shape = narrow, .norm = Norm::before_activation, .activation = smooth},
           {.id = 2, .shape = wide, .bias = true, .activation = smooth},
           {.id = 3, .role = Role::output, .shape = {random.between(17, 40), 1, 1}, .bias = true}},
          {{0, 1, bridge(image, narrow), 0},
           {1, 2, bridge(narrow, wide), 1},
           {1, 2, Pooling{.kind = PoolKind::fractional_max, .scaled = true, .overlap = 1}, 2},
           {2, 3, bridge(wide, {}), 3}}};
}

/// An output with an activation sends the graph to the layers.
Graph map_graph_as_layers(Random& random) {
  Graph graph = random_map_graph(random);
  graph.nodes.back().activation = {.knee = 4};
  return graph;
}

Dataset noise_for(const Graph& graph, int count, Random& random) {
  Dataset data;
  data.images = noise_images(graph.input.image, count, graph.classes(), random);
  data.classes.resize(graph.classes());
  data[Split::train] = data[Split::validation] = data.all_images();
  return data;
}

/// One step that moves no weight, and leaves the gradient in the velocity.
Job gradient_job(const Graph& graph, Random& random) {
  constexpr std::array<std::pair<int, int>, 5> kBatches{{{1, 1}, {20, 64}, {23, 8}, {50, 64}, {70, 128}}};
  const auto [batch, shard] = random.pick(kBatches);
  Job job{.network = {graph, WeightLayout(graph).unflatten(random_weights(graph, random))},
          .recipe = {.batch = batch, .shard = shard, .rate = 0, .decay = 0, .label_smoothing = 0.1},
          .seed = random.seed(),
          .end = batch,
          .is_slice = true};
  if (random.chance(0.6)) job.recipe.augmentation = {0.5, 0.5, 0.2, 0.2, 0.2, 0.3};
  return job;
}

double distance(std::span<const float> a, std::span<const float> b = {}) {
  double squares = 0;
  for (std::size_t i = 0; i < a.size(); ++i) squares += std::pow(a[i] - (b.empty() ? 0.0 : b[i]), 2);
  return std::sqrt(squares);
}

/// Named vectors that a result is judged by.
using Figures = std::map<std::string, std::vector<float>>;

/// Of a job of one step: the gradients, and the statistics that it measured.
Weights slopes_in(const Result& result, const WeightLayout& layout) {
  Weights slopes;
  slopes.fill_from(result.weights, [](WeightKey key) { return is_statistic(key.kind); });
  slopes.fill_from(layout.unflatten(result.state.velocity));
  return slopes;
}

class Kernels : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    try {
      gpu_ = GetParam() ? open_gpu() : std::make_shared<Emulator>();
    } catch (const InputError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  [[nodiscard]] Result run(const Dataset& data, const Job& job) const {
    return make_engine(data, gpu_, Workload::maps)->run(job);
  }

  /// An error is allowed if changing the weights by bf16's rounding causes a comparable one in the reference. That
  /// finds the values that lie on the kink of an activation or a maximum, where the gradient jumps.
  std::string disagreement(const Dataset& data, const Job& job, const std::function<Figures(const Result&)>& figures_of,
                           Random& random) const {
    const HostEngine host(data, reference::backend());
    std::array<Job, 2> nudged{job, job};
    const std::span<const float> weights = job.network.weights.values();
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const auto nudge = static_cast<float>(weights[i] * random.symmetric(kBf16Error));
      nudged[0].network.weights.values()[i] += nudge;
      nudged[1].network.weights.values()[i] -= nudge;
    }
    const Result result = run(data, job);
    if (!result.failure.empty()) return result.failure;
    const Figures actual = figures_of(result);
    const Figures expected = figures_of(host.run(job));
    const Figures above = figures_of(host.run(nudged[0]));
    const Figures below = figures_of(host.run(nudged[1]));
    // Terms that cancel leave errors of the size of the other tensors. Only where they do may that be allowed in full.
    double spill = 0;
    for (const auto& [name, values] : expected) spill = std::hypot(spill, distance(values));
    for (const auto& [name, values] : expected) {
      const double size = distance(values);
      const double allowed = 2 * (distance(above.at(name), values) + distance(below.at(name), values)) +
                             kBf16Error * (size + (size < 0.01 * spill ? 1 : 0.05) * spill);
      const double error = distance(actual.at(name), values);
      if (!(error <= allowed)) return fmt::format("{} of size {} is off by {}, not {}", name, size, error, allowed);
    }
    return "";
  }

  void check_gradients(Draw draw, bool is_maps, int cases) const {
    for_all_seeds(
        [&](Random& random) {
          const Job job = gradient_job(draw(random), random);
          ASSERT_EQ(is_map_graph(job.network.graph), is_maps);
          const WeightLayout layout(job.network.graph);
          const auto figures_of = [&](const Result& result) {
            Figures figures{{"loss", {static_cast<float>(result.curve.at(0).training_loss)}}};
            const Weights slopes = slopes_in(result, layout);
            for (const Weights::Entry& entry : slopes.entries())
              figures[entry.key.name()].assign(slopes[entry].values.begin(), slopes[entry].values.end());
            return figures;
          };
          // The nudges miss a kink in one batch of twenty or so. A fault shows on other images too, and a kink does
          // not.
          std::string found = "untried";
          for (int tries = 0; tries < 3 && !found.empty(); ++tries)
            found = disagreement(noise_for(job.network.graph, 80, random), job, figures_of, random);
          EXPECT_EQ(found, "");
        },
        cases);
  }

  void check_scores(Draw draw, int cases) const {
    for_all_seeds(
        [&](Random& random) {
          Job job = gradient_job(draw(random), random);
          job.end = 0;
          job.scoring = {.images = random.between(1, 140), .trials = {{0.5, 0.5, 0.2, 0.2, 0.5, 0.3}}};
          const auto figures_of = [](const Result& result) {
            return Figures{{"plain", {static_cast<float>(result.validation.value_or(Score()).loss)}},
                           {"trial", {static_cast<float>(result.trials.at(0).loss)}}};
          };
          EXPECT_EQ(disagreement(noise_for(job.network.graph, 140, random), job, figures_of, random), "");
        },
        cases);
  }

  /// Some steps with everything that a recipe can ask for.
  static Job training_job(const Graph& graph, Method method, Random& random) {
    Job job = gradient_job(graph, random);
    job.recipe.batch = 19;
    job.recipe.shard = 10;
    job.recipe.length = job.end = 6 * 19;
    job.recipe.period = 40;
    job.recipe.optimiser = method;
    job.recipe.schedule = static_cast<Schedule>(random.below(2));
    job.recipe.decay_kind = static_cast<Decay>(random.below(2));
    job.recipe.rate = 0.003;
    job.recipe.muon_rate = 0.01;
    job.recipe.decay = job.recipe.decay_kind == Decay::l2 ? 0.5 : 0.002;
    job.recipe.balance = random.below(2);
    job.recipe.norm_momentum = 0.3;
    if (random.chance(0.5)) job.teacher = std::make_shared<Network>(Network{graph, initialise(graph, random)});
    return job;
  }

  std::shared_ptr<Gpu> gpu_;
};

TEST_P(Kernels, GiveTheGradientsOfMapGraphs) { check_gradients(random_map_graph, true, 30); }
TEST_P(Kernels, GiveTheGradientsOfPathGraphs) { check_gradients(random_path_graph, true, 10); }
TEST_P(Kernels, GiveTheGradientsOfWideGraphs) { check_gradients(wide_graph, true, 5); }
TEST_P(Kernels, GiveTheGradientsOfLayerGraphs) { check_gradients(random_layer_graph, false, 25); }
TEST_P(Kernels, GiveTheGradientsOfMapGraphsAsLayers) { check_gradients(map_graph_as_layers, false, 8); }
TEST_P(Kernels, ScoreMapGraphs) { check_scores(random_map_graph, 5); }
TEST_P(Kernels, ScorePathGraphs) { check_scores(random_path_graph, 3); }
TEST_P(Kernels, ScoreLayerGraphs) { check_scores(random_layer_graph, 5); }

TEST_P(Kernels, StepAsTheHostsOptimiserDoesOnTheSameGradient) {
  for (const Method method : {Method::nesterov, Method::adamw, Method::muon}) {
    SCOPED_TRACE(name_of(method));
    const auto property = [&](Random& random) {
      const bool has_layers = method == Method::muon || random.chance(0.5);
      Job job = training_job(has_layers ? random_layer_graph(random) : random_path_graph(random), method, random);
      const Graph& graph = job.network.graph;
      const WeightLayout layout(graph);
      const Dataset data = noise_for(graph, 50, random);
      job.begin = job.end - job.recipe.batch;

      Job probe = job;
      probe.recipe.optimiser = Method::nesterov;
      probe.recipe.rate = probe.recipe.decay = 0;
      std::vector<float> gradient = layout.flatten(slopes_in(run(data, probe), layout));

      job.state.steps = 5;
      for (int i = 0; i < layout.size(); ++i) {
        job.state.velocity.push_back(static_cast<float>(random.symmetric(0.1)));
        if (method != Method::nesterov) job.state.squares.push_back(static_cast<float>(0.01 * random.uniform()));
      }
      const std::vector<float> start = layout.flatten(job.network.weights);
      std::vector<float> expected = start;
      Optimiser optimiser(graph, layout, job.recipe, job.state);
      ThreadPool pool(1);
      optimiser.step(expected, std::array{std::span(gradient)}, std::array{1.0F}, rates_at(job.recipe, job.begin),
                     pool);

      const Result result = run(data, job);
      const std::vector<float> actual = layout.flatten(result.weights);
      for (const Slot& slot : layout.slots()) {
        const auto part = [&](std::span<const float> all) { return all.subspan(slot.offset, slot.size); };
        EXPECT_LE(distance(part(actual), part(expected)), 2e-3 * distance(part(expected), part(start)) + 1e-6)
            << slot.key.name();
      }
      EXPECT_EQ(result.state.steps, 6);
      EXPECT_LE(distance(result.state.velocity, optimiser.state().velocity), 1e-5 * distance(result.state.velocity));
      EXPECT_LE(distance(result.state.squares, optimiser.state().squares), 1e-5 * distance(result.state.squares));
    };
    for_all_seeds(property, 4);
  }
}

TEST_P(Kernels, FollowTheReferenceThroughAWholeJob) {
  for (const Method method : {Method::nesterov, Method::adamw, Method::muon}) {
    SCOPED_TRACE(name_of(method));
    const auto property = [&](Random& random) {
      Graph graph = wide_graph(random);
      graph.edges.erase(graph.edges.begin() + 2);  // without the pooling it has no kinks, so errors stay small
      Job job = training_job(graph, method, random);
      job.scoring = {.images = 30, .every = 3 * job.recipe.batch};
      const Dataset data = noise_for(graph, 50, random);
      const Result actual = run(data, job);
      const Result expected = HostEngine(data, reference::backend()).run(job);
      ASSERT_EQ(actual.curve.size(), 2U);
      for (int i = 0; i < 2; ++i) {
        EXPECT_EQ(actual.curve[i].images, expected.curve[i].images);
        EXPECT_NEAR(actual.curve[i].training_loss / expected.curve[i].training_loss, 1, kBf16Error);
        EXPECT_NEAR(actual.curve[i].validation_loss.value_or(0) / expected.curve[i].validation_loss.value_or(0), 1,
                    kBf16Error);
      }
      EXPECT_LE(distance(actual.state.velocity, expected.state.velocity),
                2 * kBf16Error * distance(expected.state.velocity));
    };
    for_all_seeds(property, 2);
  }
}

TEST_P(Kernels, AddSlicesOnAnyTeamUpToTheWholeExactly) {
  for (const auto& kind : {std::pair<Draw, Method>{random_map_graph, Method::nesterov},
                           {random_path_graph, Method::adamw},
                           {random_layer_graph, Method::muon}}) {
    for_all_seeds(
        [&](Random& random) {
          const Job whole = training_job(kind.first(random), kind.second, random);
          const Dataset data = noise_for(whole.network.graph, 50, random);
          const Result expected = run(data, whole);
          ASSERT_EQ(expected.failure, "");
          if (!GetParam()) gpu_ = std::make_shared<Emulator>(random.seed());  // warps and lanes in another order
          Job slice = whole;
          slice.threads = 8;
          slice.end = 2 * whole.recipe.batch;
          const Result first = run(data, slice);
          std::tie(slice.network.weights, slice.state, slice.begin, slice.end) =
              std::tie(first.weights, first.state, first.end, whole.end);
          slice.threads = 2;
          EXPECT_EQ(run(data, slice).weights, expected.weights);
        },
        3);
  }
}

TEST_P(Kernels, PassTheCheckBeforeASearchWithRoomToSpare) {
  EXPECT_LT(check_against_cpu(gpu_, Workload::maps), 0.4);
  EXPECT_LT(check_against_cpu(gpu_, Workload::layers), 0.4);
}

INSTANTIATE_TEST_SUITE_P(Emulated, Kernels, testing::Values(false));
INSTANTIATE_TEST_SUITE_P(OnGpu, Kernels, testing::Values(true));

}  // namespace
}  // namespace evoconv::cuda
