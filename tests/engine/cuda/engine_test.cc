// Scheduling, memory and the choice of a device, on the emulated GPU.
#include <future>
#include <thread>

#include "api/engines.h"
#include "engine/cuda/emulator.h"
#include "support/support.h"

namespace evoconv::cuda {
namespace {

struct CudaEngine : testing::Test {
  /// One map with batch norm, or several for cuDNN, then a dense layer.
  [[nodiscard]] Job job(std::int64_t end, int channels = 1, int batch = 20) const {
    const Input input = task_for(data).input;
    const Shape maps{channels, 4, 3};
    const Graph graph{input,
                      {{0, Role::input, input.image},
                       {.id = 1, .shape = maps, .norm = Norm::before_activation, .activation = {.leak = 0.5}},
                       {.id = 2, .role = Role::output, .shape = {2, 1, 1}, .bias = true}},
                      {{0, 1, bridge(input.image, maps), 0}, {1, 2, bridge(maps, {}), 1}}};
    Random random(0);
    return {.network = {graph, initialise(graph, random)},
            .recipe = {.batch = batch, .rate = 0.05, .length = end, .period = 200},
            .end = end,
            .scoring = {.images = 1000}};
  }

  [[nodiscard]] std::unique_ptr<Engine> engine() const { return make_engine(data, gpu, Workload::maps); }

  static std::future<Result> start(const Engine& engine, const Job& job) {
    return std::async(std::launch::async, [&engine, job] { return engine.run(job); });
  }

  std::unique_ptr<Engine> choose(Device device, StrategyName strategy) {
    Settings settings;
    settings.device = device;
    settings.strategy = strategy;
    return evoconv::make_engine(data, settings, {.note = [&](const std::string& text) { notes += text; }}, {},
                                [&] { return gpu; });
  }

  /// The message of an Error that is not the user's fault.
  static std::string failure(const std::function<void()>& action) {
    try {
      action();
    } catch (const InputError&) {
      return "a refusal";
    } catch (const Error& error) {
      return error.what();
    }
    return "nothing";
  }

  Dataset data = bars(200, 2, {1, 8, 8});
  std::shared_ptr<Emulator> gpu = std::make_shared<Emulator>();
  std::string notes;
};

TEST_F(CudaEngine, LearnsAndKeepsItsBestEpoch) {
  for (const int channels : {1, 3}) {
    Job learning = job(480, channels);
    learning.scoring.every = 160;
    const Result result = engine()->run(learning);
    ASSERT_EQ(result.curve.size(), 3U);
    const Score score = result.validation.value_or(Score());
    EXPECT_GT(score.accuracy(), 0.9);
    EXPECT_EQ(score.mean_loss(), std::ranges::min(result.curve, {}, &CurvePoint::validation_loss).validation_loss);
    EXPECT_EQ(gpu->graph_launches >= 23, channels > 1) << "all of cuDNN's steps but the first are a graph's";
  }
}

TEST_F(CudaEngine, StopsAndDivergesAsTheHostDoes) {
  std::stop_source stop;
  stop.request_stop();
  Job stopped = job(1'000'000);
  stopped.stop = stop.get_token();
  const Result result = engine()->run(stopped);
  EXPECT_EQ(result.end, 20);
  EXPECT_TRUE(result.validation);

  Job wild = job(1'000'000);
  wild.recipe.rate = 1e30;
  EXPECT_EQ(engine()->run(wild).failure, "diverged");
}

TEST_F(CudaEngine, AJobEndsWhileOthersOfItsLaunchGoOn) {
  // The slow job's batch is one image. The dispatcher's first look takes a while, so that the next launch has them all.
  std::atomic<bool> is_released = false;
  gpu->holds = [&, is_first = true](const Order& order) mutable {
    if (std::exchange(is_first, false)) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return order.feed.shards.batch == 1 && !is_released;
  };
  const auto shared = engine();
  const Job quick = job(100);
  std::vector<std::future<Result>> others(16);
  for (auto& other : others) other = start(*shared, quick);
  std::future<Result> slow = start(*shared, job(1, 1, 1));
  const Weights expected = make_engine(data, std::make_shared<Emulator>(), Workload::maps)->run(quick).weights;
  for (auto& other : others) EXPECT_EQ(other.get().weights, expected);
  EXPECT_GT(gpu->most_orders_in_launch, 1);
  EXPECT_EQ(slow.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  is_released = true;
  EXPECT_EQ(slow.get().failure, "");
}

TEST_F(CudaEngine, RunsFewerJobsAtOnceWhenMemoryIsShort) {
  const auto shared = engine();
  const Weights expected = shared->run(job(60)).weights;
  gpu->capacity = gpu->peak_bytes * 5 / 2;
  gpu->holds = [&](const Order& /*order*/) { return gpu->refused_allocations == 0; };
  std::vector<std::future<Result>> results(8);
  for (auto& result : results) result = start(*shared, job(60));
  std::future<Result> huge = start(*shared, job(60, 1, 60000));
  for (auto& result : results) EXPECT_EQ(result.get().weights, expected);
  EXPECT_THAT(huge.get().failure, HasSubstr("more memory"));
  EXPECT_EQ(shared->run(job(60)).weights, expected);
}

TEST_F(CudaEngine, RunsMoreLayeredJobsThanItHasStreams) {
  const auto shared = engine();
  std::vector<std::future<Result>> results(10);
  for (auto& result : results) result = start(*shared, job(60, 3));
  const Weights expected = shared->run(job(60, 3)).weights;
  for (auto& result : results) EXPECT_EQ(result.get().weights, expected);
}

TEST_F(CudaEngine, AFailedKernelReachesEveryJob) {
  gpu->on_order = [](Order& /*order*/) { throw Error("an illegal address"); };
  const auto shared = engine();
  std::vector<std::future<Result>> results(4);
  for (auto& result : results) result = start(*shared, job(60));
  for (auto& result : results) EXPECT_EQ(failure([&] { result.get(); }), "an illegal address");
}

TEST_F(CudaEngine, IsTakenUnlessTheCpuIsAskedFor) {
  EXPECT_EQ(device_of(*choose(Device::cpu, StrategyName::exact)), Device::cpu);
  EXPECT_EQ(notes, "");
  const auto chosen = choose(Device::automatic, StrategyName::exact);
  EXPECT_EQ(device_of(*chosen), Device::cuda);
  EXPECT_THAT(notes, HasSubstr("Using the GPU (an emulated GPU)"));
  EXPECT_GT(chosen->slots(1), gpu->facts().multiprocessors);
}

TEST_F(CudaEngine, GivesWayToTheCpuOnlyIfItWasNotAskedFor) {
  const auto none = []() -> std::shared_ptr<Gpu> { throw NoGpu("there is none"); };
  const Observer listener{.note = [&](const std::string& text) { notes += text; }};
  EXPECT_EQ(device_of(*evoconv::make_engine(data, {}, listener, {}, none)), Device::cpu);
  EXPECT_EQ(notes, "");
  gpu->has_convolutions = false;
  EXPECT_EQ(device_of(*choose(Device::automatic, StrategyName::layered)), Device::cpu);
  EXPECT_THAT(notes, HasSubstr("not used, because it has no convolutions"));
  EXPECT_THAT(refusal([&] { choose(Device::cuda, StrategyName::layered); }), HasSubstr("no convolutions"));
  for (const std::size_t capacity : {1'000, 100'000}) {  // too little for the test batch, or for its network
    gpu->capacity = capacity;
    EXPECT_EQ(device_of(*choose(Device::automatic, StrategyName::exact)), Device::cpu);
    EXPECT_THAT(refusal([&] { choose(Device::cuda, StrategyName::exact); }), HasSubstr("memory"));
  }
}

TEST_F(CudaEngine, AWrongResultIsAnErrorThatNamesTheCpu) {
  const auto is_caught = AllOf(HasSubstr("disagree"), HasSubstr("--device cpu"));
  gpu->on_order = [](Order& order) { order.feed.warps = nullptr; };
  EXPECT_THAT(failure([&] { choose(Device::automatic, StrategyName::exact); }), is_caught);
  for (const Pass faulty : {Pass::target, Pass::source, Pass::filter}) {
    gpu->on_convolver = [&](ConvolutionShape& shape, Pass pass) {
      if (pass == faulty && shape.convolution.groups > 1) shape.convolution.padding.x = 0;
    };
    EXPECT_THAT(failure([&] { choose(Device::automatic, StrategyName::layered); }), is_caught);
  }
}

TEST_F(CudaEngine, CudnnAcceptsItsConvolutionsAndSizesThemAlike) {
  try {
    cudnn_target_shape({});
  } catch (const InputError& error) {
    GTEST_SKIP() << error.what();
  }
  gpu->on_convolver = [](ConvolutionShape& shape, Pass /*pass*/) {
    EXPECT_EQ(cudnn_target_shape(shape), shape.target);
  };
  for_all_seeds(
      [&](Random& random) {
        const Graph graph = random_layer_graph(random);
        Dataset noise;
        noise.images = noise_images(graph.input.image, 1, 3, random);
        const Job idle{.network = {graph, initialise(graph, random)}};
        EXPECT_EQ(make_engine(noise, gpu, Workload::layers)->run(idle).failure, "");
      },
      50);
}

}  // namespace
}  // namespace evoconv::cuda
