#include <algorithm>

#include "api/engines.h"
#include "api/prepare.h"
#include "base/arithmetic.h"
#include "base/json.h"
#include "base/stopwatch.h"
#include "network/shape_file.h"
#include "search/thread_workers.h"

namespace evoconv {
namespace {

Graph read_graph(const Path& path) {
  if (path.extension() != ".json") return load_model(model_file(path)).network.graph;
  const std::string text = read_file(path);
  try {
    return parse_shape(text);
  } catch (const InputError& error) {
    refuse("cannot use {} as a network shape: {}", path.string(), error.what());
  }
}

StrategyName likely_strategy(const Graph& graph) {
  if (is_single_map_graph(graph)) return StrategyName::exact;
  const bool has_norm = std::ranges::any_of(graph.nodes, [](const Node& node) { return node.norm != Norm::none; });
  return has_norm ? StrategyName::layered : StrategyName::convneat;
}

/// As many bytes as a small data set, so that images come from memory and not from the nearest cache.
Dataset noise_for(const Graph& graph) {
  constexpr std::int64_t kBytes = 8 << 20;
  const Shape& shape = graph.input.image;
  Dataset data;
  data.images.shape = shape;
  data.classes.resize(graph.classes());
  Random random(0);
  for (int i = 0; i < divide_up(kBytes, shape.size()); ++i) {
    data.images.labels.push_back(random.below(graph.classes()));
    data[Split::train].push_back(i);
  }
  data.images.pixels.resize(data.images.count() * shape.size());
  for (std::uint8_t& pixel : data.images.pixels) pixel = random.below(256);
  return data;
}

}  // namespace

Json benchmark(const BenchRequest& request) {
  Graph graph = read_graph(request.network);
  const Settings settings = resolve(request.options, likely_strategy(graph));
  std::ranges::fill(graph.input.mean, 0.5F);
  std::ranges::fill(graph.input.deviation, 0.29F);  // of uniform noise
  const Dataset data = noise_for(graph);
  Random random(0, Stream::weights);
  std::stop_source stop;
  Job job{.network = {graph, initialise(graph, random)},
          .recipe = settings.recipe(),
          .end = kUncounted,
          .stop = stop.get_token()};
  job.recipe.batch = request.batch;
  job.recipe.length = job.recipe.period = kUncounted;
  job.recipe.warmup = 0;

  const auto engine = make_engine(data, settings, {});
  const bool is_gpu = device_of(*engine) == Device::cuda;
  const int threads = engine->slots(settings.thread_count());
  const int threads_of_a_copy = is_gpu ? 1 : divide_up(request.batch, job.recipe.shard);
  const int copies = request.copies > 0 ? request.copies : std::max(1, threads / threads_of_a_copy);
  if (copies > threads && is_gpu) refuse("the GPU trains at most {} such networks at once; lower --copies", threads);
  if (copies > threads) refuse("{} copies need as many threads, and there are {}; raise --threads", copies, threads);
  job.threads = threads / copies;
  ThreadWorkers workers(*engine, threads);
  for (int i = 0; i < copies; ++i) workers.submit(job);

  const Stopwatch clock;
  double images = 0;
  double seconds = 0;  // of the copy that trained longest, because on a GPU some may wait for memory
  for (int running = copies; running > 0;) {
    if (clock.seconds() >= request.seconds) stop.request_stop();
    const std::optional<Result> result = workers.wait(0.05);
    if (!result) continue;
    stop.request_stop();
    if (!result->failure.empty()) fail("the network {}", result->failure);
    images += static_cast<double>(result->end);
    seconds = std::max(seconds, result->training_seconds);
    --running;
  }
  const double images_per_second = images / seconds;
  return {{"images_per_second", images_per_second},
          {"gflops", images_per_second * static_cast<double>(cost_of(graph).training_flops) / 1e9},
          {"device", name_of(device_of(*engine))},
          {"engine", engine->device()},
          {"threads", threads},
          {"copies", copies},
          {"batch", request.batch}};
}

}  // namespace evoconv
