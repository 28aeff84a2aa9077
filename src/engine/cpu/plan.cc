#include "engine/cpu/plan.h"

#include <sys/mman.h>

#include <algorithm>
#include <limits>
#include <new>

#include "base/arithmetic.h"
#include "network/arena.h"

namespace evoconv::cpu {
namespace {

using KernelFactory = KernelPtr (*)(const KernelSpec&);

/// With fewer channels, transforming the tiles costs more than the multiplications that it saves.
constexpr int kWinogradChannels = 6;

KernelFactory convolution_factory(const Convolution& conv, const Shape& source, const Shape& target) {
  if (conv.stride != Extent{1, 1}) return patch_convolution_kernel;
  if (source.channels == 1 && target.channels == 1 && (conv.padding.x == 0 || conv.padding.x == conv.kernel.x - 1)) {
    return target.pixels() == 1 && conv.padding == Extent{0, 0} ? map_product_kernel : map_convolution_kernel;
  }
  if (conv.groups == 1 && target.pixels() == 1 && conv.padding == Extent{0, 0} &&
      (source.channels == 1 || source.pixels() == 1)) {
    return dense_kernel;
  }
  if (conv.groups == 1 && conv.kernel == Extent{3, 3} && target.pixels() > 4 &&
      std::min(source.channels, target.channels) >= kWinogradChannels) {
    return winograd_kernel;
  }
  const int side = conv.kernel.x;
  if (conv.groups == source.channels && source == target && (side == 3 || side == 5) && conv.kernel.y == side) {
    return depthwise_kernel;
  }
  return patch_convolution_kernel;
}

KernelFactory edge_factory(const Graph& graph, const Edge& edge) {
  if (const Convolution* conv = edge.convolution()) {
    return convolution_factory(*conv, graph.source(edge), graph.target(edge));
  }
  return edge.pooling() != nullptr ? pooling_kernel : identity_kernel;
}

/// A kernel before it has memory.
struct Step {
  KernelFactory factory;
  int from;
  int to;
  const Edge* edge = nullptr;
  bool pools = false;
};

/// Whether the node only carries a convolution's result into a 2x2 max pooling, so that one kernel can do both.
bool is_fusable(const Graph& graph, int node, const std::vector<int>& incoming) {
  if (!graph.nodes[node].is_plain() || incoming.size() != 1) return false;
  if (std::ranges::count(graph.edges, node, &Edge::from) != 1) return false;
  const Pooling* pool = std::ranges::find(graph.edges, node, &Edge::from)->pooling();
  const KernelFactory factory = edge_factory(graph, graph.edges[incoming[0]]);
  return pool != nullptr && *pool == Pooling{PoolKind::max, {2, 2}} &&
         (factory == winograd_kernel || factory == patch_convolution_kernel);
}

std::vector<Step> order_steps(const Graph& graph) {
  const auto incoming = graph.incoming();
  std::vector<bool> fused(graph.nodes.size());
  std::vector<Step> steps;
  for (int i = 0; i < count_of(graph.nodes); ++i) {
    fused[i] = is_fusable(graph, i, incoming[i]);
    if (fused[i]) continue;
    for (const int index : incoming[i]) {
      const int from = graph.edges[index].from;
      const Edge& edge = graph.edges[fused[from] ? incoming[from][0] : index];
      steps.push_back({edge_factory(graph, edge), edge.from, i, &edge, fused[from]});
    }
    if (graph.nodes[i].role == Role::input) steps.push_back({input_kernel, i, i});
    if (!graph.nodes[i].is_plain()) steps.push_back({node_kernel, i, i});
  }
  return steps;
}

class TapKernel final : public Kernel {
 public:
  TapKernel(Tap tap, int node, const Maps& maps) : tap_(std::move(tap)), node_(node), maps_(maps) {}

  void forward(const Pass& pass) override {
    tap_(node_, {maps_.data, pass.groups * maps_.shape.pixels(), maps_.pitch(), maps_.shape.channels, lanes()});
  }

 private:
  Tap tap_;
  int node_;
  Maps maps_;
};

/// Where each node's sum, value and gradient lie. A buffer's memory is reused outside the steps that touch it.
class Buffers {
 public:
  enum Use : std::uint8_t { sum, value, gradient, uses };

  Buffers(const Graph& graph, const std::vector<Step>& steps, const ExecutorOptions& options)
      : graph_(graph),
        options_(options),
        lifetimes_(graph.nodes.size() * uses, {.first = std::numeric_limits<int>::max()}) {
    const int turn = count_of(steps);
    for (int time = 0; time < turn; ++time) {
      const Step& step = steps[time];
      const int back = options.training ? 2 * turn - time : time;
      touch(step.from, step.edge != nullptr ? value : sum, time, back);
      touch(step.to, step.edge != nullptr ? sum : value, time, time);
      touch(step.from, gradient, back, back);
      touch(step.to, gradient, back, back);
      if (graph.nodes[step.to].role == Role::output) {
        touch(step.to, value, turn, turn);
        touch(step.to, gradient, turn, turn);
      }
    }
    plan_ = plan_arena(lifetimes_);
  }

  [[nodiscard]] std::ptrdiff_t size() const { return plan_.size; }

  [[nodiscard]] Maps maps(float* arena, int node, Use use) const {
    return {exists(node, use) ? arena + plan_.offsets[index(node, use)] : nullptr, graph_.nodes[node].shape};
  }

 private:
  [[nodiscard]] bool exists(int node, Use use) const {
    return use != gradient || (options_.training && graph_.nodes[node].role != Role::input);
  }

  /// Only the backward pass needs a sum after the node has turned it into its value.
  [[nodiscard]] std::size_t index(int node, Use use) const {
    const bool in_place = !options_.training || graph_.nodes[node].is_plain();
    return static_cast<std::size_t>(node) * uses + (use == value && in_place ? sum : use);
  }

  void touch(int node, Use use, int first, int last) {
    if (!exists(node, use)) return;
    Lifetime& lifetime = lifetimes_[index(node, use)];
    lifetime = {Maps{.shape = graph_.nodes[node].shape}.group_size() * round_up(options_.capacity, lanes()),
                std::min(lifetime.first, first), std::max(lifetime.last, last)};
  }

  const Graph& graph_;
  ExecutorOptions options_;
  std::vector<Lifetime> lifetimes_;
  ArenaPlan plan_;
};

}  // namespace

AlignedFloats allocate_floats(std::ptrdiff_t count) {
  AlignedFloats floats = hwy::AllocateAligned<float>(std::max<std::ptrdiff_t>(count, 1));
  if (!floats) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // Kernels stride across megabytes, which small pages would turn into misses of the address cache.
  constexpr std::size_t kHugePage = 2 << 20;
  void* start = floats.get();
  std::size_t bytes = count * sizeof(float);
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  std::fill_n(floats.get(), count, 0.0F);
  return floats;
}

Plan compile_plan(const Graph& graph, const ExecutorOptions& options) {
  const WeightLayout layout(graph);
  const std::vector<Step> steps = order_steps(graph);
  const Buffers buffers(graph, steps, options);
  Plan plan;
  plan.arena = allocate_floats(buffers.size());
  const auto maps = [&](int node, Buffers::Use use) { return buffers.maps(plan.arena.get(), node, use); };

  std::vector<int> readers_left(graph.nodes.size());
  for (const Step& step : steps) readers_left[step.from] += step.edge != nullptr ? 1 : 0;
  std::ptrdiff_t scratch = 0;
  for (int i = 0; i < count_of(steps); ++i) {
    const Step& step = steps[i];
    const bool is_edge = step.edge != nullptr;
    const Wiring wiring{.source = maps(step.from, is_edge ? Buffers::value : Buffers::sum),
                        .target = maps(step.to, is_edge ? Buffers::sum : Buffers::value),
                        .source_gradient = maps(step.from, Buffers::gradient),
                        .target_gradient = maps(step.to, Buffers::gradient),
                        .adds_to_target = i > 0 && steps[i - 1].to == step.to,
                        .adds_to_source_gradient = is_edge && --readers_left[step.from] > 0};
    plan.kernels.push_back(step.factory({graph, layout, options, wiring, graph.nodes[step.to], step.edge, step.pools}));
    scratch = std::max(scratch, plan.kernels.back()->scratch_size());
    if (options.tap && (i + 1 == count_of(steps) || steps[i + 1].to != step.to)) {
      plan.kernels.push_back(std::make_unique<TapKernel>(options.tap, step.to, maps(step.to, Buffers::value)));
    }
  }
  plan.scratch = allocate_floats(scratch * lanes());
  for (int i = 0; i < count_of(graph.nodes); ++i) {
    if (graph.nodes[i].role == Role::output)
      plan.outputs.push_back({maps(i, Buffers::value), maps(i, Buffers::gradient)});
  }
  return plan;
}

}  // namespace evoconv::cpu
