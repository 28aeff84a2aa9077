#include "engine/cpu/cpu.h"

#include <hwy/targets.h>

#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "engine/reference/reference.h"
#include "support/support.h"

namespace evoconv {
namespace {

struct Outputs {
  std::vector<float> logits;
  std::vector<float> gradient;
};

double distance(std::span<const float> a, std::span<const float> b) {
  double squares = 0;
  for (std::size_t i = 0; i < a.size(); ++i) squares += std::pow(a[i] - (b.empty() ? 0.0 : b[i]), 2);
  return std::sqrt(squares);
}

/// One batch through one graph, on any backend.
class Trial {
 public:
  Trial(Graph graph, const ExecutorOptions& options, Random& random)
      : graph_(std::move(graph)),
        options_(options),
        images_(noise_images(graph_.input.image, options.capacity, 3, random)),
        indices_(options.capacity),
        weights_(random_weights(graph_, random)),
        pooling_seed_(random.seed()) {
    std::iota(indices_.begin(), indices_.end(), 0);
    const int kind = random.below(3);
    const Augmentation augmentation{0.5, 0.5, 0.2, kind == 1 ? 0 : 0.2, 0.2, 0.3};
    for (int i = 0; kind > 0 && i < options.capacity; ++i)
      warps_.push_back(draw_warp(augmentation, images_.shape, random));
    for (int i = 0; i < options.capacity * graph_.classes(); ++i)
      logit_gradient_.push_back(static_cast<float>(random.normal()));
  }

  /// An error is allowed if rounding the weights by `epsilon` causes a comparable one in the reference. Rounding both
  /// ways finds a value that lies on the kink of an activation or a maximum, where the gradient jumps.
  void expect_agreement(double epsilon, Random& random) const {
    const Outputs expected = run(reference::backend(), weights_, 1);
    std::vector<float> up = weights_;
    std::vector<float> down = weights_;
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      up[i] *= static_cast<float>(1 + random.symmetric(epsilon));
      down[i] -= up[i] - weights_[i];
    }
    const Outputs above = run(reference::backend(), up, 1);
    const Outputs below = run(reference::backend(), down, 1);
    const WeightLayout layout(graph_);
    // Terms that cancel in one tensor leave errors of the size of the others. In bf16 that must not hide a fault.
    const double spill = options_.precision == Precision::bf16 ? 0.05 : 1;
    const double floor = epsilon * norm_gain(layout, expected);

    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
      SCOPED_TRACE(hwy::TargetName(target));
      hwy::SetSupportedTargetsForTest(target);
      const Outputs actual = run(cpu::backend(), weights_, 2);  // twice, so that stale memory shows
      hwy::SetSupportedTargetsForTest(0);
      const auto expect_near = [&](std::vector<float> Outputs::* field, std::int64_t offset, std::int64_t size,
                                   const std::string& name) {
        const auto part = [&](const Outputs& of) { return std::span(of.*field).subspan(offset, size); };
        const double allowed = 2 * (distance(part(above), part(expected)) + distance(part(below), part(expected))) +
                               floor * (distance(part(expected), {}) + spill * (1 + distance(expected.*field, {})));
        EXPECT_LE(distance(part(actual), part(expected)), allowed)
            << name << " of size " << distance(part(expected), {});
      };
      expect_near(&Outputs::logits, 0, std::ssize(expected.logits), "logits");
      for (const Slot& slot : layout.slots()) expect_near(&Outputs::gradient, slot.offset, slot.size, slot.key.name());
    }
  }

 private:
  /// Batch norm magnifies rounding errors where a channel hardly varies.
  [[nodiscard]] double norm_gain(const WeightLayout& layout, const Outputs& outputs) const {
    double variance = 1;
    for (const Slot& slot : layout.slots()) {
      if (!options_.training || slot.key.kind != WeightKind::norm_variance) continue;
      variance =
          std::min<double>(variance, std::ranges::min(std::span(outputs.gradient).subspan(slot.offset, slot.size)));
    }
    return options_.precision == Precision::bf16 ? 1 : 1 / std::sqrt(variance + kNormEpsilon);
  }

  [[nodiscard]] Outputs run(const Backend& backend, const std::vector<float>& weights, int passes) const {
    Outputs outputs{std::vector<float>(logit_gradient_.size()), std::vector<float>(weights.size())};
    const auto executor = backend.compile(graph_, options_);
    for (int pass = 0; pass < passes; ++pass) {
      executor->set_weights(weights);
      executor->forward({&images_, indices_, warps_, pooling_seed_}, outputs.logits);
      if (options_.training) executor->backward(logit_gradient_, outputs.gradient);
    }
    return outputs;
  }

  Graph graph_;
  ExecutorOptions options_;
  Images images_;
  std::vector<int> indices_;
  std::vector<Warp> warps_;
  std::vector<float> weights_;
  std::vector<float> logit_gradient_;
  std::uint64_t pooling_seed_;
};

/// Adds a node behind the last one.
void append(Graph& graph, const decltype(Edge::operation)& operation, Node node) {
  node.id = count_of(graph.nodes);
  const int to = graph.add(node);
  graph.edges.push_back({to - 1, to, operation, count_of(graph.edges)});
}

Graph graph_from(const Shape& image) {
  Graph graph{plain_input(image), {}, {}};
  std::ranges::fill(graph.input.mean, 0.5F);
  graph.add({.role = Role::input, .shape = image});
  return graph;
}

Graph with_dense_output(Graph graph) {
  const Shape last = graph.nodes.back().shape;
  append(graph, Convolution{.kernel = {last.height, last.width}}, {.role = Role::output, .shape = {3, 1, 1}});
  validate(graph);
  return graph;
}

/// An image of any width from one pixel up, which may be averaged down before anything is learnt.
Graph random_shrinking_graph(Random& random) {
  const int halvings = random.below(6);
  const int unit = 1 << halvings;
  Shape shape{random.between(1, 5), random.between(unit, 2 * unit),
              random.between(unit, random.chance(0.3) ? unit : 70)};
  Graph graph = graph_from(shape);
  for (int i = 0; i < halvings; ++i) {
    shape = {shape.channels, shape.height / 2, shape.width / 2};
    append(graph, Pooling{PoolKind::average, {2, 2}}, {.shape = shape, .bias = random.chance(0.1)});
  }
  return with_dense_output(graph);
}

/// A 3x3 layer whose filter outgrows the cache.
Graph random_wide_graph(Random& random) {
  Graph graph = graph_from({1, 1, 5});
  for (int i = 0; i < 2; ++i) {
    append(graph, Convolution{.kernel = {3, 3}, .padding = {1, 1}}, {.shape = {random.between(122, 130), 1, 5}});
  }
  return with_dense_output(graph);
}

/// The roundings of a long float sum, or of Winograd's transforms, add up to about this.
constexpr double kFloatError = 64 * 0x1p-23;
constexpr double kBf16Error = 4 * 0x1p-8;

class CpuEngine : public testing::TestWithParam<int> {
 protected:
  static void check(Graph (*draw)(Random&), bool training, int cases) {
    for_all_seeds(
        [&](Random& random) {
          Trial(draw(random), {GetParam(), training}, random).expect_agreement(kFloatError, random);
        },
        cases);
  }
};

TEST_P(CpuEngine, TrainsMapGraphsAsTheReferenceDoes) { check(random_map_graph, true, 30); }
TEST_P(CpuEngine, TrainsLayerGraphsAsTheReferenceDoes) { check(random_layer_graph, true, 40); }
TEST_P(CpuEngine, TrainsPathGraphsAsTheReferenceDoes) { check(random_path_graph, true, 10); }
TEST_P(CpuEngine, ShrinksImagesAsTheReferenceDoes) { check(random_shrinking_graph, true, 15); }
TEST_P(CpuEngine, PredictsMapGraphsAsTheReferenceDoes) { check(random_map_graph, false, 10); }
TEST_P(CpuEngine, PredictsLayerGraphsAsTheReferenceDoes) { check(random_layer_graph, false, 15); }

INSTANTIATE_TEST_SUITE_P(Batch, CpuEngine, testing::Values(1, 50, 64), testing::PrintToStringParamName());

TEST(CpuEngineOnWideLayers, AgreesWithTheReference) {
  Random random(0);
  Trial(random_wide_graph(random), {20, true}, random).expect_agreement(kFloatError, random);
  if (!cpu::has_bf16()) return;
  Trial(random_wide_graph(random), {20, true, Precision::bf16}, random).expect_agreement(kBf16Error, random);
}

TEST(CpuEngineInBf16, StaysWithinItsRounding) {
  if (!cpu::has_bf16()) GTEST_SKIP() << "this processor has no bf16 products";
  for_all_seeds(
      [](Random& random) {
        Trial(random_layer_graph(random), {50, true, Precision::bf16}, random).expect_agreement(kBf16Error, random);
      },
      40);
}

}  // namespace
}  // namespace evoconv
