#include "engine/cuda/program.h"

#include <algorithm>

namespace evoconv::cuda {

NodeRule Site::rule_of(const Node& node) const {
  using enum WeightKind;
  const auto norm_place = [&](WeightKind kind) { return node.norm != Norm::none ? place(kind, node.id) : kNone; };
  return {.activation = node.activation,
          .norm = node.norm,
          .bias = node.bias ? place(bias, node.bias_id()) : kNone,
          .scale = norm_place(norm_scale),
          .shift = norm_place(norm_shift),
          .mean = norm_place(norm_mean),
          .variance = norm_place(norm_variance)};
}

Program::Program(const Graph& graph, const Pixels& pixels, const ProgramOptions& options, Queue& queue,
                 const Compiler& compile)
    : memory_(queue), site_{.graph = graph, .layout = WeightLayout(graph), .pixels = pixels} {
  std::vector<Standard> standards;
  for (int channel = 0; channel < graph.input.image.channels; ++channel) {
    const float deviation = graph.input.deviation[channel];
    standards.push_back({1 / (255 * deviation), -graph.input.mean[channel] / deviation});
  }
  site_.pixels.standards = memory_.copy_of(standards);
  site_.pixels.padding = graph.input.padding;
  for (const Edge& edge : graph.edges) {
    const bool is_fractional = edge.pooling() != nullptr && edge.pooling()->kind == PoolKind::fractional_max;
    site_.first_windows.push_back(is_fractional ? site_.feed.windows_in_shard : kNone);
    if (!is_fractional) continue;
    pools_.emplace_back(PoolWindows(graph, edge), graph.target(edge));
    site_.feed.windows_in_shard += graph.target(edge).height + graph.target(edge).width;
  }
  allocate_feed(options);
  allocate_parameters(options.recipe);
  runner_ = compile(site_, memory_);
}

void Program::allocate_feed(const ProgramOptions& options) {
  constexpr std::size_t kFeedBytes = 4 << 20;
  constexpr std::size_t kMostSteps = 512;
  Feed& feed = site_.feed;
  feed.shards = options.shards;
  feed.classes = site_.graph.classes();
  feed.is_training = options.recipe != nullptr;
  const std::size_t batch = feed.shards.batch;
  const std::size_t logits = checked_size(std::int64_t{feed.shards.batch} * feed.classes);
  const std::size_t windows = std::size_t{1} * feed.shards.count * feed.windows_in_shard;
  const std::size_t bytes = batch * sizeof(Warp) + windows * sizeof(Window) + logits * sizeof(float);
  capacity_ = static_cast<int>(std::clamp<std::size_t>(kFeedBytes / bytes, 1, kMostSteps));

  feed.indices = memory_.allocate<int>(capacity_ * batch);
  feed.warps = memory_.allocate<Warp>(options.has_warps ? capacity_ * batch : 0);
  feed.windows = memory_.allocate<Window>(capacity_ * windows);
  feed.logits = memory_.allocate<float>(feed.is_training ? logits : capacity_ * logits);
  if (options.recipe == nullptr) return;
  feed.terms = memory_.allocate<StepTerms>(capacity_);
  feed.losses = memory_.allocate<float>(capacity_ * batch);
  feed.lessons = options.lessons;
  feed.taught = static_cast<float>(options.lessons != nullptr ? options.recipe->distillation : 0);
  feed.spread = (1 - feed.taught) * static_cast<float>(options.recipe->label_smoothing);
}

void Program::allocate_parameters(const Recipe* recipe) {
  Parameters& parameters = site_.parameters;
  const int size = parameters.size = round_up(checked_size(site_.layout.size()), kWeightsInLane);
  parameters.weights = memory_.zeros<float>(size);
  if (recipe == nullptr) return;
  parameters.gradient = memory_.zeros<float>(size);
  parameters.velocity = memory_.zeros<float>(size);
  parameters.squares = memory_.zeros<float>(recipe->optimiser != Method::nesterov ? size : 0);
  parameters.directions = memory_.allocate<float>(recipe->optimiser == Method::muon ? size : 0);
  site_.runs = weight_runs(site_.graph, site_.layout, *recipe);
  std::vector<WeightRule> rules(size);
  for (const WeightRun& run : site_.runs) std::fill_n(&rules[run.offset], run.size, WeightRule{run.rule, run.decays});
  parameters.rules = memory_.copy_of(rules);
}

void Program::set_weights(std::span<const float> weights) { memory_.write(site_.parameters.weights, weights); }

void Program::set_state(const OptimiserState& state) {
  const auto write = [&](const float* vector, std::span<const float> values) {
    if (vector != nullptr)
      memory_.write(vector, values.first(std::min<std::size_t>(values.size(), site_.layout.size())));
  };
  write(site_.parameters.velocity, state.velocity);
  write(site_.parameters.squares, state.squares);
}

OptimiserState Program::state(std::int64_t steps) const {
  return {steps, read(site_.parameters.velocity), read(site_.parameters.squares)};
}

std::vector<float> Program::read(const float* vector) const {
  return memory_.read(vector, vector != nullptr ? site_.layout.size() : 0);
}

std::vector<float> Program::logits(std::size_t images) const {
  return memory_.read(site_.feed.logits, images * site_.feed.classes);
}

std::vector<Window> Program::arrange_windows(const Draws& draws, int steps) {
  std::vector<Window> windows;
  const auto add = [&](const PoolWindows::Span& span) {
    windows.push_back({static_cast<std::uint16_t>(span.begin), static_cast<std::uint16_t>(span.end)});
  };
  for (int shard = 0; shard < steps * site_.feed.shards.count; ++shard) {
    for (auto& [pool, target] : pools_) {
      if (site_.feed.is_training) pool.arrange(draws.pooling_seeds[shard]);
      for (int y = 0; y < target.height; ++y) add(pool.row(y));
      for (int x = 0; x < target.width; ++x) add(pool.column(x));
    }
  }
  return windows;
}

void Program::run(const Draws& draws) {
  const Feed& feed = site_.feed;
  const int steps = count_of(draws.indices) / batch();
  memory_.write(feed.indices, draws.indices);
  memory_.write(feed.warps, draws.warps);
  memory_.write(feed.windows, arrange_windows(draws, steps));
  if (feed.is_training) memory_.write(feed.terms, draws.terms);
  const double seconds = std::max(runner_(steps), 1e-9);
  steps_in_order_ = static_cast<int>(std::clamp<double>(kOrderSeconds * steps / seconds, 1, capacity_));
}

}  // namespace evoconv::cuda
