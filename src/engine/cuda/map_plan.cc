#include "engine/cuda/map_plan.h"

#include <algorithm>
#include <functional>
#include <map>

namespace evoconv::cuda {
namespace {

bool is_vector(const Node& node) { return node.role != Role::input && node.shape.channels > 1; }

bool is_dense(const Graph& graph, const Edge& edge) {
  return is_vector(graph.nodes[edge.from]) || is_vector(graph.nodes[edge.to]);
}

/// Puts each task in the first phase in which all that it reads is there.
class Planner {
 public:
  explicit Planner(const Site& site)
      : site_(site), trains_(site.feed.is_training), packs_(divide_up(site.feed.shards.largest(), kPack)) {
    for (const Node& node : site.graph.nodes) add_node(node);
    for (int i = 0; i < count_of(site.graph.edges); ++i) add_strands(i);
    for (int node = 0; node < count_of(nodes_); ++node) plan_forward(node);
    if (!trains_) return;
    const int loss_phase = count_of(phases_);
    for (int image = 0; image < site.feed.shards.largest(); image += kLanes)
      add(loss_phase, 1, {.kind = TaskKind::loss, .part = image});
    for (int node = count_of(nodes_) - 1; node >= 0; --node) plan_backward(node, loss_phase + 1);
    const int update_phase = count_of(phases_);
    phases_.emplace_back();
    for (int first = 0; first < site.parameters.size; first += kWeightsInTask)
      add(update_phase, 1, {.kind = TaskKind::update, .part = first});
  }

  Order upload(Memory& memory) && {
    std::vector<Task> tasks;
    std::vector<int> starts{0};
    for (std::vector<Work>& phase : phases_) {
      std::ranges::stable_sort(phase, std::greater(), &Work::cost);
      for (const Work& work : phase) tasks.push_back(work.task);
      starts.push_back(count_of(tasks));
    }
    return {.nodes = memory.copy_of(nodes_),
            .links = memory.copy_of(links_),
            .pools = memory.copy_of(pools_),
            .tasks = memory.copy_of(tasks),
            .phase_starts = memory.copy_of(starts),
            .planes = memory.allocate<Octet>(octets_),
            .partials = memory.allocate<Partial>(partials_),
            .moments = memory.allocate<Moments>(nodes_.size()),
            .pixels = site_.pixels,
            .feed = site_.feed,
            .parameters = site_.parameters,
            .shard_phases = count_of(phases_) - (trains_ ? 1 : 0),
            .packs = packs_};
  }

 private:
  /// An edge from one plane. The link reads the source's value, or what the pool makes of it.
  struct Strand {
    int from = 0;
    int to = 0;
    Link link{};
    int turned = kNone;
    int pool = kNone;
  };

  struct Flow {
    bool is_input = false;
    std::vector<int> incoming{};  ///< strands
    std::vector<int> outgoing{};
    int value_phase = 0;  ///< the first that may read it
    int change_phase = 0;
  };

  struct Work {
    int cost;  ///< roughly, in rows of a tile
    Task task;
  };

  int plane(const Grid& grid, bool is_needed = true) {
    if (!is_needed) return kNone;
    const int start = octets_;
    octets_ = checked_size(start + std::int64_t{packs_} * grid.height * grid.tiles() * kTileOctets);
    return start;
  }

  void add_node(const Node& node) {
    const bool is_input = node.role == Role::input;
    const Grid grid = is_vector(node) ? Grid{1, node.shape.channels} : Grid{node.shape.height, node.shape.width};
    first_nodes_.push_back(count_of(nodes_));
    for (int channel = 0; channel < (is_input ? node.shape.channels : 1); ++channel) {
      MapNode own{.grid = grid, .rule = site_.rule_of(node), .channel = node.first_channel + channel};
      own.is_vector = is_vector(node);
      own.value = plane(grid, node.role != Role::output);
      own.turned_value = plane(grid, trains_ && node.role != Role::output);
      if (!is_input) {
        own.sum = trains_ || own.value == kNone ? plane(grid) : own.value;
        own.change = plane(grid, trains_);
        own.turned_change = own.sum;
        own.first_partial = partials_;
        partials_ += own.partials = packs_ * divide_up(grid.height, kTaskRows) * grid.tiles();
      }
      if (node.role == Role::output) own.first_logit = std::exchange(logits_, logits_ + node.shape.channels);
      nodes_.push_back(own);
      flows_.push_back({is_input});
    }
  }

  void add_strands(int index) {
    const Edge& edge = site_.graph.edges[index];
    const Node& source = site_.graph.nodes[edge.from];
    for (int channel = 0; channel < (source.role == Role::input ? source.shape.channels : 1); ++channel) {
      Strand strand{first_nodes_[edge.from] + channel, first_nodes_[edge.to]};
      MapNode& from = nodes_[strand.from];
      if (const Convolution* conv = edge.convolution()) {
        const int weight = site_.place(WeightKind::filter, edge.weights) + channel * conv->kernel.area();
        strand.link = {from.value, from.grid, weight, is_dense(site_.graph, edge) ? 0 : 1, conv->kernel, conv->padding};
        strand.link.source_pitch = {from.grid.width, 1};
        strand.link.target_pitch = {0, static_cast<int>(source.shape.size())};
        strand.turned = from.turned_value;
      } else {
        const Grid to = nodes_[strand.to].grid;
        const bool goes_back = trains_ && source.role != Role::input;
        if (from.turned_value == kNone) from.turned_value = plane(from.grid);
        strand.pool = count_of(pools_);
        pools_.push_back({strand.from, strand.to, site_.first_windows[index], plane(to), plane(to, trains_),
                          plane({2 * to.height, to.width}, goes_back), plane(from.grid, goes_back)});
        strand.link = {pools_.back().pooled, to, site_.place(WeightKind::pool_scale, edge.weights), 1, {1, 1}, {0, 0}};
        strand.turned = pools_.back().turned_pooled;
      }
      flows_[strand.from].outgoing.push_back(count_of(strands_));
      flows_[strand.to].incoming.push_back(count_of(strands_));
      strands_.push_back(strand);
    }
  }

  void plan_forward(int node) {
    Flow& flow = flows_[node];
    const int first_link = count_of(links_);
    int phase = 0;
    for (const int index : flow.incoming) {
      const Strand& strand = strands_[index];
      int ready = flows_[strand.from].value_phase;
      if (strand.pool != kNone) add_pooling(ready++, TaskKind::pool, strand, nodes_[node].grid);
      phase = std::max(phase, ready);
      links_.push_back(strand.link);
    }
    add_sweep(phase++, flow.is_input ? TaskKind::load : TaskKind::forward, node, first_link);
    if (trains_ && nodes_[node].rule.norm != Norm::none)
      add_sweep(phase++, TaskKind::normalise, node, count_of(links_));
    flow.value_phase = phase;
  }

  void plan_backward(int node, int phase) {
    Flow& flow = flows_[node];
    if (flow.is_input) return;
    const MapNode& own = nodes_[node];
    const int first_link = count_of(links_);
    for (const int index : flow.outgoing) {
      const Strand& strand = strands_[index];
      int ready = flows_[strand.to].change_phase;
      if (strand.pool != kNone) add_pooling(ready++, TaskKind::unpool, strand, own.grid);
      phase = std::max(phase, ready);
      links_.push_back(reversed(strand));
    }
    add_sweep(phase++, TaskKind::backward, node, first_link);
    if (own.rule.norm != Norm::none) add_sweep(phase++, TaskKind::denormalise, node, count_of(links_));
    flow.change_phase = phase;
    for (const int index : flow.incoming) add_gradient(strands_[index]);
    if (own.rule.bias == kNone) return;
    phase = turn_at(own.rule.bias, phase);
    for (int tile = 0; tile < (own.is_vector ? own.grid.tiles() : 1); ++tile)
      add(phase, 1, {.kind = TaskKind::bias_gradient, .item = node, .tile = tile});
  }

  [[nodiscard]] Link reversed(const Strand& strand) const {
    Link link = strand.link;
    link.plane = strand.pool != kNone ? pools_[strand.pool].spread : nodes_[strand.to].change;
    link.grid = nodes_[strand.pool != kNone ? strand.from : strand.to].grid;
    link.weight += link.direction * (link.kernel.area() - 1);
    link.direction = -link.direction;
    link.padding = {link.kernel.y - 1 - link.padding.y, link.kernel.x - 1 - link.padding.x};
    std::swap(link.source_pitch, link.target_pitch);
    return link;
  }

  void add_gradient(const Strand& strand) {
    const int phase = turn_at(strand.link.weight, flows_[strand.to].change_phase);
    const Grid& to = nodes_[strand.to].grid;
    Task task{.item = strand.to, .first_link = count_of(links_)};
    Link& link = links_.emplace_back(strand.link);
    link.plane = strand.turned;
    if (link.direction != 0) {
      task.kind = TaskKind::filter_gradient;
      const int cost = packs_ * (std::min(link.grid.height, to.height) + 4) * link.grid.tiles() * to.tiles();
      for (task.row = 0; task.row < link.kernel.y; task.row += kTaskRows) {
        for (task.part = 0; task.part < link.kernel.x; task.part += kLanes) add(phase, cost, task);
      }
      return;
    }
    task.kind = TaskKind::dense_gradient;
    for (task.row = 0; task.row < link.grid.height; ++task.row) {
      for (task.tile = 0; task.tile < link.grid.tiles(); ++task.tile) {
        for (task.part = 0; task.part < to.tiles(); ++task.part) add(phase, 2 + packs_, task);
      }
    }
  }

  /// Edges and nodes that share weights add to their gradient in different phases.
  int turn_at(int weight, int phase) {
    const auto& slots = site_.layout.slots();
    int& free = free_phases_[std::ranges::upper_bound(slots, weight, {}, &Slot::offset)[-1].offset];
    free = std::max(free, phase) + 1;
    return free - 1;
  }

  /// Its links are those from `first_link` to the last.
  void add_sweep(int phase, TaskKind kind, int node, int first_link) {
    const Grid& grid = nodes_[node].grid;
    int cost = 4;
    for (const Link& link : std::span(links_).subspan(first_link)) {
      const int rows = link.direction != 0 ? std::min(link.kernel.y + 1, link.grid.height) : 2 * link.grid.height;
      cost += (rows + 1) * link.grid.tiles();
    }
    Task task{.kind = kind, .item = node, .first_link = first_link, .end_link = count_of(links_)};
    for (task.pack = 0; task.pack < packs_; ++task.pack) {
      for (task.row = 0; task.row < grid.height; task.row += kTaskRows) {
        for (task.tile = 0; task.tile < grid.tiles(); ++task.tile, ++task.part) add(phase, cost, task);
      }
    }
  }

  void add_pooling(int phase, TaskKind kind, const Strand& strand, const Grid& grid) {
    const auto area = [&](int node) { return nodes_[node].grid.height * nodes_[node].grid.width; };
    const int cost = 4 + (area(strand.from) + area(strand.to)) / (grid.height * grid.width);
    Task task{.kind = kind, .item = strand.pool};
    for (task.pack = 0; task.pack < packs_; ++task.pack) {
      for (task.row = 0; task.row < grid.height; ++task.row) {
        for (task.tile = 0; task.tile < grid.tiles(); ++task.tile) {
          for (task.part = 0; task.part < 2; ++task.part) add(phase, cost, task);
        }
      }
    }
  }

  void add(int phase, int cost, const Task& task) {
    phases_.resize(std::max(count_of(phases_), phase + 1));
    phases_[phase].push_back({cost, task});
  }

  const Site& site_;
  bool trains_;
  int packs_;
  int octets_ = 0;
  int partials_ = 0;
  int logits_ = 0;
  std::vector<int> first_nodes_;  ///< for each of the graph's
  std::vector<MapNode> nodes_;
  std::vector<Flow> flows_;
  std::vector<Strand> strands_;
  std::vector<Link> links_;
  std::vector<MapPool> pools_;
  std::vector<std::vector<Work>> phases_;
  std::map<std::int64_t, int> free_phases_;  ///< by a tensor's offset
};

}  // namespace

bool is_map_graph(const Graph& graph) {
  const auto node_fits = [](const Node& node) {
    if (node.role == Role::output) return node.norm == Norm::none && node.activation == Activation();
    return !is_vector(node) || (node.shape.pixels() == 1 && node.norm == Norm::none);
  };
  const auto edge_fits = [&](const Edge& edge) {
    const Shape& source = graph.source(edge);
    if (const Pooling* pool = edge.pooling())
      return pool->kind == PoolKind::fractional_max && pool->scaled && source.channels == 1;
    const Convolution* conv = edge.convolution();
    if (conv == nullptr || conv->groups > 1 || conv->stride != Extent()) return false;
    return !is_dense(graph, edge) || *conv == Convolution{.kernel = {source.height, source.width}};
  };
  return std::ranges::all_of(graph.nodes, node_fits) && std::ranges::all_of(graph.edges, edge_fits);
}

Compiler map_compiler(Dispatcher& dispatcher, int blocks) {
  return [&dispatcher, blocks](const Site& site, Memory& memory) -> Runner {
    return [&dispatcher, blocks, order = Planner(site).upload(memory)](int steps) mutable {
      order.steps = steps;
      return dispatcher.run(order, blocks);
    };
  };
}

}  // namespace evoconv::cuda
