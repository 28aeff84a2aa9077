#include "engine/cuda/layer_plan.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

namespace evoconv::cuda {
namespace {

Shape in_octets(const Shape& shape) { return {round_up(shape.channels, kOctet), shape.height, shape.width}; }

/// The tensor cores want channels in eights. A depthwise convolution gains groups to match. Any other with groups
/// becomes one without, whose filter is zero between groups.
ConvolutionShape padded_shape(const Graph& graph, const Edge& edge, int images) {
  ConvolutionShape shape{images, in_octets(graph.source(edge)), in_octets(graph.target(edge)), *edge.convolution()};
  int& groups = shape.convolution.groups;
  const bool is_depthwise =
      groups > 1 && groups == graph.source(edge).channels && groups == graph.target(edge).channels;
  groups = is_depthwise ? shape.source.channels : 1;
  return shape;
}

/// The launches of one step. A whole batch goes through each, and only batch norm and pools tell its shards apart.
class LayerPlan {
 public:
  LayerPlan(const Site& site, Memory& memory)
      : site_(site), graph_(site.graph), memory_(memory), cursor_{site.feed, memory.allocate<int>(1)} {
    for (const Node& node : graph_.nodes) allocate_node(node);
    place_filters();
    const auto incoming = graph_.incoming();
    for (int node = 0; node < count_of(nodes_); ++node) plan_forward(node, incoming[node]);
    if (site.feed.is_training) {
      add(Loss{cursor_, site.pixels.labels});
      for (int node = count_of(nodes_) - 1; node >= 0; --node) plan_backward(node, incoming[node]);
      for (const MoveFilters& round : gradient_rounds_) add(round);
      add(Update{cursor_, site.parameters});
      for (const Operation& operation : plan_muon(site, cursor_, memory)) add(operation);
    }
    add(NextStep{cursor_.step});
    workspace_ = memory.allocate<std::byte>(workspace_bytes_);
  }

  double run(int steps) {
    const auto start = std::chrono::steady_clock::now();
    Queue& queue = memory_.queue();
    const auto launch_all = [&] {
      for (const auto& launch : launches_) launch();
    };
    queue.clear(cursor_.step, sizeof(int));
    for (int step = 0; step < steps; ++step) {
      // cuDNN loads and prepares its kernels at their first launch, which must not happen while a graph is recorded.
      if (!std::exchange(is_warm_, true)) {
        launch_all();
        continue;
      }
      if (!replay_) replay_ = queue.record(launch_all);
      replay_();
    }
    queue.wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

 private:
  struct NodePlan {
    NodeSweep sweep;
    int first_logit = 0;
    bool has_change = false;  ///< so far in the backward pass

    [[nodiscard]] Maps value() const { return {sweep.value, sweep.sum.shape}; }
    [[nodiscard]] Maps change() const { return {sweep.change, sweep.sum.shape}; }
  };

  void allocate_node(const Node& node) {
    const bool trains = site_.feed.is_training;
    const int octets = checked_size(in_octets(node.shape).size() * cursor_.images()) / kOctet;
    NodeSweep sweep{
        site_.feed.shards, site_.rule_of(node), site_.parameters, {memory_.allocate<Octet>(octets), node.shape}};
    sweep.value = trains && !node.is_plain() ? memory_.allocate<Octet>(octets) : sweep.sum.data;
    if (trains && node.role != Role::input) sweep.change = memory_.allocate<Octet>(octets);
    const int channels = sweep.shards.count * node.shape.channels;
    if (trains && node.norm != Norm::none) sweep.moments = memory_.allocate<Moments>(channels);
    if (trains && !node.is_plain()) sweep.partials = memory_.allocate<float>(2 * channels * sweep.chunks());
    nodes_.push_back({sweep, logits_});
    if (node.role == Role::output) logits_ += node.shape.channels;
  }

  /// Each edge has its own bf16 filter. Those of edges that share weights add their gradients in different rounds.
  void place_filters() {
    constexpr std::int64_t kAlignment = 128;
    std::vector<std::vector<Tap>> rounds;
    std::map<Id, int> uses;
    int size = 0;
    for (const Edge& edge : graph_.edges) {
      filter_places_.push_back(size);
      if (edge.convolution() == nullptr) continue;
      const ConvolutionShape padded = padded_shape(graph_, edge, 1);
      const int area = padded.convolution.kernel.area();
      const int depth = padded.source.channels / padded.convolution.groups;
      const int start = size;
      size = checked_size(round_up(start + std::int64_t{padded.target.channels} * area * depth, kAlignment));
      const int round = uses[edge.weights]++;
      rounds.resize(std::max(count_of(rounds), round + 1));
      const int inputs = graph_.source(edge).channels / edge.convolution()->groups;
      const int outputs = graph_.target(edge).channels / edge.convolution()->groups;
      int weight = site_.place(WeightKind::filter, edge.weights);
      for (int output = 0; output < graph_.target(edge).channels; ++output) {
        for (int input = 0; input < inputs; ++input) {
          const int channel = (output / outputs * inputs + input) % depth;
          for (int tap = 0; tap < area; ++tap)
            rounds[round].push_back({weight++, start + (output * area + tap) * depth + channel});
        }
      }
    }
    filters_ = memory_.zeros<std::uint16_t>(size);
    filter_changes_ = memory_.allocate<std::uint16_t>(site_.feed.is_training ? size : 0);
    for (const std::vector<Tap>& round : rounds) {
      const Tap* taps = memory_.copy_of(round);
      add(MoveFilters{taps, count_of(round), site_.parameters.weights, filters_});
      gradient_rounds_.push_back({taps, count_of(round), site_.parameters.gradient, filter_changes_, true});
    }
  }

  void plan_forward(int index, const std::vector<int>& incoming) {
    const Node& node = graph_.nodes[index];
    const NodeSweep& sweep = nodes_[index].sweep;
    if (node.role == Role::input) add(LoadImages{cursor_, site_.pixels, sweep.sum, node.first_channel});
    for (const int edge : incoming) {
      const bool adds = edge != incoming.front();
      if (graph_.edges[edge].convolution() != nullptr) {
        convolve(edge, Pass::target,
                 {source_of(edge).sweep.value, filters_ + filter_places_[edge], sweep.sum.data, adds});
      } else {
        add(Pool{pool_edge(edge, sweep.sum, adds)});
      }
    }
    if (sweep.moments != nullptr) {
      add(Measure{sweep});
      add(FindMoments{sweep});
    }
    if (!node.is_plain()) add(Activate{sweep});
    if (node.role == Role::output) add(Logits{cursor_, nodes_[index].value(), nodes_[index].first_logit});
  }

  void plan_backward(int index, const std::vector<int>& incoming) {
    const Node& node = graph_.nodes[index];
    const NodePlan& own = nodes_[index];
    const NodeSweep& sweep = own.sweep;
    float* gradient = site_.parameters.gradient;
    if (node.role == Role::output) add(Logits{cursor_, own.change(), own.first_logit, true});
    if (sweep.moments != nullptr) {
      add(MeasureChange{sweep});
      add(FindMoments{sweep, true});
    }
    if (!node.is_plain()) add(Deactivate{sweep});
    if (node.bias)
      add(AddUp{sweep.partials, sweep.shards.count * sweep.chunks(), gradient + sweep.rule.bias, node.shape.channels});
    for (const int edge : incoming) {
      NodePlan& source = source_of(edge);
      const bool adds = std::exchange(source.has_change, true);
      if (graph_.edges[edge].convolution() != nullptr) {
        const int filter = filter_places_[edge];
        convolve(edge, Pass::filter, {source.sweep.value, filter_changes_ + filter, sweep.change});
        if (source.sweep.change != nullptr)
          convolve(edge, Pass::source, {source.sweep.change, filters_ + filter, sweep.change, adds});
        continue;
      }
      Unpool unpool{pool_edge(edge, own.change(), adds), source.change()};
      if (unpool.scale != nullptr) unpool.scale_partials = memory_.allocate<float>(unpool.warps());
      if (unpool.scale != nullptr || unpool.change.data != nullptr) add(unpool);
      if (unpool.scale != nullptr)
        add(AddUp{unpool.scale_partials, unpool.warps(), gradient + (unpool.scale - site_.parameters.weights), 1});
    }
  }

  NodePlan& source_of(int edge) { return nodes_[graph_.edges[edge].from]; }

  PoolEdge pool_edge(int index, const Maps& target, bool adds) {
    const Edge& edge = graph_.edges[index];
    const Pooling pool = edge.pooling() != nullptr ? *edge.pooling() : Pooling{PoolKind::average};
    return {
        .cursor = cursor_,
        .source = source_of(index).value(),
        .target = target,
        .window = pool.window,
        .first_window = site_.first_windows[index],
        .is_max = pool.kind != PoolKind::average,
        .scale = pool.scaled ? site_.parameters.weights + site_.place(WeightKind::pool_scale, edge.weights) : nullptr,
        .adds = adds};
  }

  void convolve(int edge, Pass pass, const ConvolutionCall& call) {
    Convolver convolver = memory_.queue().convolver(padded_shape(graph_, graph_.edges[edge], cursor_.images()), pass);
    workspace_bytes_ = std::max(workspace_bytes_, convolver.workspace_bytes);
    launches_.emplace_back([this, call, launch = std::move(convolver.launch)] { launch(call, workspace_); });
  }

  void add(const Operation& operation) {
    launches_.emplace_back([this, operation] { memory_.queue().launch(operation); });
  }

  const Site& site_;
  const Graph& graph_;
  Memory& memory_;
  Cursor cursor_;
  std::vector<NodePlan> nodes_;
  int logits_ = 0;
  std::vector<int> filter_places_;  ///< by edge
  std::uint16_t* filters_ = nullptr;
  std::uint16_t* filter_changes_ = nullptr;
  std::vector<MoveFilters> gradient_rounds_;
  std::size_t workspace_bytes_ = 0;
  std::byte* workspace_ = nullptr;
  std::vector<std::function<void()>> launches_;
  bool is_warm_ = false;
  std::function<void()> replay_;
};

}  // namespace

Runner compile_layers(const Site& site, Memory& memory) {
  return [plan = std::make_shared<LayerPlan>(site, memory)](int steps) { return plan->run(steps); };
}

}  // namespace evoconv::cuda
