// One batch on the GPU and on the CPU. The data is noise of its own, so that no user's images can blur the comparison.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "engine/cpu/cpu.h"
#include "engine/cuda/cuda_engine.h"
#include "engine/cuda/gpu.h"
#include "engine/host_engine.h"
#include "engine/job_run.h"

namespace evoconv::cuda {
namespace {

constexpr int kClasses = 3;
constexpr int kBatch = 72;
constexpr Shape kImage{3, 10, 20};
/// It has no kink, at which rounding would flip a gradient.
constexpr Activation kSmooth{.knee = 8};

/// bf16 leaves errors of a few hundredths in a gradient, most of them from maxima that change places. A faulty kernel
/// leaves errors about as large as the gradient.
constexpr double kStepTolerance = 0.25;
constexpr double kLeastStatisticMove = 0.03;
constexpr double kLossTolerance = 0.01;

/// Each class is brighter in one channel, so that the gradient is more than noise.
Dataset probe_data() {
  Dataset data;
  data.images.shape = kImage;
  data.classes.resize(kClasses);
  Random random(0);
  for (int image = 0; image < kBatch; ++image) {
    data.images.labels.push_back(image % kClasses);
    for (int i = 0; i < kImage.size(); ++i)
      data.images.pixels.push_back(random.below(i % kImage.channels == image % kClasses ? 256 : 160));
  }
  data[Split::train] = data[Split::validation] = data.all_images();
  return data;
}

Graph probe_graph(Workload workload) {
  Graph graph{{kImage, {0.4F, 0.4F, 0.4F}, {0.2F, 0.2F, 0.2F}}, {{0, Role::input, kImage}}, {}};
  const auto join = [&](int from, int to, const decltype(Edge::operation)& operation) {
    graph.edges.push_back({from, to, operation, count_of(graph.edges)});
  };
  const auto append = [&](Node node, const decltype(Edge::operation)& operation) {
    node.id = count_of(graph.nodes);
    join(count_of(graph.nodes) - 1, count_of(graph.nodes), operation);
    graph.add(node);
  };
  const auto layer = [](const Shape& shape) {
    return Node{.shape = shape, .norm = Norm::before_activation, .activation = kSmooth};
  };
  if (workload == Workload::maps) {
    append(layer({1, 8, 18}), Convolution{.kernel = {3, 3}});
    append(layer({1, 9, 7}), bridge({1, 8, 18}, {1, 9, 7}));
    join(1, 2, Pooling{.kind = PoolKind::fractional_max, .scaled = true});
    append({.shape = {20, 1, 1}, .bias = true, .activation = kSmooth}, Convolution{.kernel = {9, 7}});
  } else {
    append(layer({10, 5, 10}), Convolution{{3, 3}, {2, 2}, {1, 1}});
    append({.shape = {10, 5, 10}}, Convolution{{3, 3}, {1, 1}, {1, 1}, 10});
    append(layer({12, 5, 10}), Convolution());
    join(1, 3, Convolution{{3, 3}, {1, 1}, {1, 1}, 2});
    append(layer({12, 2, 5}), Pooling{PoolKind::max, {2, 2}});
    append({.shape = {12, 1, 1}}, Pooling{PoolKind::average, {2, 5}});
  }
  append({.role = Role::output, .shape = {kClasses, 1, 1}, .bias = true}, Convolution());
  return graph;
}

struct Disagreement {
  double share_of_tolerance = 0;
  std::string what;
};

/// Compares how far each tensor has moved. One that hardly moves is held to the scale of the others.
std::vector<Disagreement> compare(const Job& job, const Result& actual, const Result& expected) {
  const auto distance = [](const Weights& a, const Weights& b, const WeightKey& key) {
    const std::span<const float> first = a.at(key).values;
    const std::span<const float> second = b.at(key).values;
    double squares = 0;
    for (std::size_t i = 0; i < first.size(); ++i) squares += std::pow(first[i] - second[i], 2);
    return std::sqrt(squares / static_cast<double>(first.size()));
  };
  std::vector<double> moves;
  for (const auto& [key, shape, offset] : expected.weights.entries()) {
    if (!is_statistic(key.kind)) moves.push_back(distance(expected.weights, job.network.weights, key));
  }
  std::ranges::sort(moves);
  std::vector<Disagreement> all;
  for (const auto& [key, shape, offset] : expected.weights.entries()) {
    const double least = is_statistic(key.kind) ? kLeastStatisticMove : moves[moves.size() / 2] / 2;
    const double move = std::max(distance(expected.weights, job.network.weights, key), least);
    all.push_back(
        {distance(actual.weights, expected.weights, key) / move / kStepTolerance, "the step of " + key.name()});
  }
  const double ratio = actual.validation.value_or(Score()).loss / expected.validation.value_or(Score()).loss;
  all.push_back({std::abs(ratio - 1) / kLossTolerance, "the loss"});
  return all;
}

}  // namespace

double check_against_cpu(const std::shared_ptr<Gpu>& gpu, Workload workload) {
  const Dataset data = probe_data();
  const Graph graph = probe_graph(workload);
  const WeightLayout layout(graph);
  Random random(0, Stream::weights);
  // The one batch comes twice: a program's first step is launched kernel by kernel, and its second is a CUDA graph.
  Job job{.network = {graph, initialise(graph, random)},
          .recipe = {.batch = kBatch,
                     .shard = kBatch / 2,
                     .optimiser = workload == Workload::maps ? Method::nesterov : Method::muon,
                     .rate = 0.002,
                     .muon_rate = 0.02,
                     .augmentation = {.flip_x = 0.5, .affine = 0.1},
                     .period = 2 * kBatch},
          .end = 2 * kBatch,
          .scoring = {.images = kBatch}};
  const HostEngine host(data, cpu::backend());
  // Muon's first step rescales the filters, and AdamW's goes by the signs alone. Either would drown the comparison.
  job.network.weights = host.run(job).weights;
  job.state = {.steps = 1000, .squares = std::vector<float>(layout.size(), 1e-4F)};
  const Result expected = host.run(job);

  const auto engine = make_engine(data, gpu, workload);
  double worst = 0;
  const int largest_team = workload == Workload::maps ? gpu->facts().largest_team : 1;
  for (job.threads = 1; job.threads <= largest_team; job.threads *= std::max(largest_team, 2)) {
    const Result actual = engine->run(job);
    if (actual.failure == out_of_memory(job).failure) refuse("the GPU has next to no free memory");
    if (!actual.validation)
      fail("on the GPU ({}), a test network {}; use --device cpu", engine->device(), actual.failure);
    for (const auto& [share, what] : compare(job, actual, expected)) {
      if (!(share <= 1)) {
        fail(
            "the GPU ({}) and the CPU disagree on a test batch: {} is off by {:.1f} times what is allowed; use "
            "--device cpu",
            engine->device(), what, share);
      }
      worst = std::max(worst, share);
    }
  }
  return worst;
}

}  // namespace evoconv::cuda
