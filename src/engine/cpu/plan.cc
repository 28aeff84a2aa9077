#include "engine/cpu/plan.h"

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"
#include "engine/cpu/steps.h"
#include "network/arena.h"

namespace evoconv::cpu {
namespace {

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

/// Whether each node needs a gradient. An image does not, and nor does what is only pooled from it.
std::vector<bool> learning_nodes(const Graph& graph) {
  const auto incoming = graph.incoming();
  std::vector<bool> learns;
  for (const Node& node : graph.nodes) {
    const auto brings_weights = [&](int index) {
      const Edge& edge = graph.edges[index];
      return learns[edge.from] || edge.convolution() != nullptr ||
             (edge.pooling() != nullptr && edge.pooling()->scaled);
    };
    learns.push_back(node.role == Role::output || !node.is_plain() ||
                     std::ranges::any_of(incoming[learns.size()], brings_weights));
  }
  return learns;
}

/// Where each node's sum, value and gradient lie. A buffer's memory is reused outside the steps that touch it.
class Buffers {
 public:
  enum Use : std::uint8_t { sum, value, gradient, uses };

  Buffers(const Graph& graph, const std::vector<Step>& steps, const ExecutorOptions& options)
      : graph_(graph),
        options_(options),
        learns_(learning_nodes(graph)),
        lifetimes_(graph.nodes.size() * uses, {.first = std::numeric_limits<int>::max()}) {
    const int turn = count_of(steps);
    for (int time = 0; time < turn; ++time) {
      const Step& step = steps[time];
      const int back = options.training ? 2 * turn - time : time;
      if (step.factory != input_kernel) touch(step.from, step.edge != nullptr ? value : sum, time, back);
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
  [[nodiscard]] bool exists(int node, Use use) const { return use != gradient || (options_.training && learns_[node]); }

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
  std::vector<bool> learns_;
  std::vector<Lifetime> lifetimes_;
  ArenaPlan plan_;
};

template <class MapsOf>
std::vector<KernelSpec> wire_steps(const Graph& graph, const WeightLayout& layout, const ExecutorOptions& options,
                                   const std::vector<Step>& steps, const MapsOf& maps) {
  std::vector<int> readers_left(graph.nodes.size());
  for (const Step& step : steps) readers_left[step.from] += step.edge != nullptr ? 1 : 0;
  std::vector<bool> is_written(graph.nodes.size());
  std::vector<KernelSpec> specs;
  for (const Step& step : steps) {
    const bool is_edge = step.edge != nullptr;
    const Wiring wiring{.source = maps(step.from, is_edge ? Buffers::value : Buffers::sum),
                        .target = maps(step.to, is_edge ? Buffers::sum : Buffers::value),
                        .source_gradient = maps(step.from, Buffers::gradient),
                        .target_gradient = maps(step.to, Buffers::gradient),
                        .adds_to_target = is_written[step.to],
                        .adds_to_source_gradient = is_edge && --readers_left[step.from] > 0};
    is_written[step.to] = true;
    specs.push_back({graph, layout, options, wiring, graph.nodes[is_edge ? step.to : step.from], step.edge, step.pools,
                     step.shrink});
  }
  return specs;
}

}  // namespace

Plan compile_plan(const Graph& graph, const ExecutorOptions& options) {
  const WeightLayout layout(graph);
  const std::vector<Step> steps = order_steps(graph, options);
  const Buffers buffers(graph, steps, options);
  Plan plan;
  plan.arena = allocate_floats(buffers.size());
  const auto maps = [&](int node, Buffers::Use use) { return buffers.maps(plan.arena.get(), node, use); };

  const std::vector<KernelSpec> specs = wire_steps(graph, layout, options, steps, maps);
  std::vector<int> writers_left(graph.nodes.size());
  for (const Step& step : steps) ++writers_left[step.to];
  std::ptrdiff_t scratch = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    if (!step.is_sibling) {
      KernelSpec spec = specs[i];
      const auto rest = std::span(steps).subspan(i + 1);
      spec.siblings = std::span(specs).subspan(i + 1, std::ranges::find(rest, false, &Step::is_sibling) - rest.begin());
      plan.kernels.push_back(step.factory(spec));
      scratch = std::max(scratch, plan.kernels.back()->scratch_size());
    }
    if (--writers_left[step.to] == 0 && options.tap) {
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
