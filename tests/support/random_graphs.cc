#include <algorithm>
#include <array>
#include <cmath>

#include "base/arithmetic.h"
#include "evolve/convneat/operators.h"
#include "support/support.h"

namespace evoconv {
namespace {

Input random_input(const Shape& image, Random& random) {
  Input input{image, {}, {}, random.below(2)};
  for (int c = 0; c < image.channels; ++c) {
    input.mean.push_back(static_cast<float>(0.5 + random.symmetric(0.1)));
    input.deviation.push_back(static_cast<float>(0.3 + random.symmetric(0.1)));
  }
  return input;
}

int add_node(Graph& graph, Node node) {
  node.id = count_of(graph.nodes);
  return graph.add(node);
}

Node random_node(const Shape& shape, Random& random) {
  constexpr std::array kActivations{Activation{0.1F, 1.5F}, Activation{0.05F, 4, 1.5F}, kRelu, Activation()};
  return {.shape = shape,
          .bias = random.chance(0.3),
          .norm = static_cast<Norm>(random.below(3)),
          .activation = random.pick(kActivations)};
}

void connect(Graph& graph, int from, int to, const decltype(Edge::operation)& operation) {
  graph.edges.push_back({from, to, operation, count_of(graph.edges)});
}

/// Appends a node behind `from`, and returns its index.
int convolve(Graph& graph, int from, bool is_plain, Random& random) {
  const Shape source = graph.nodes[from].shape;
  constexpr std::array kSides{1, 3, 3, 3, 5};
  constexpr std::array kChannels{1, 3, 6, 7, 8, 12, 16};
  const int side = random.pick(kSides);
  Convolution conv{.kernel = {side, side}, .padding = {side / 2, side / 2}};
  int channels = random.pick(kChannels);
  switch (random.below(8)) {
    case 0:
      conv.stride = {2, random.between(1, 2)};
      break;
    case 1:
      conv.groups = channels = source.channels;
      break;
    case 2:
      channels = 2 * (conv.groups = source.channels % 2 == 0 ? 2 : 1) * random.between(1, 3);
      break;
    case 3:
      conv.padding = {source.height >= side ? 0 : side - 1, side - 1};
      break;
    case 4:
      conv = {.kernel = {random.between(1, source.height), random.between(1, source.width)}};
      break;
    default:
      break;
  }
  const Shape shape{channels, (source.height + 2 * conv.padding.y - conv.kernel.y) / conv.stride.y + 1,
                    (source.width + 2 * conv.padding.x - conv.kernel.x) / conv.stride.x + 1};
  const int to = add_node(graph, is_plain ? Node{.shape = shape} : random_node(shape, random));
  connect(graph, from, to, conv);
  return to;
}

int pool(Graph& graph, int from, Random& random) {
  const Shape source = graph.nodes[from].shape;
  const Extent window{std::min(2, source.height), std::min(2, source.width)};
  const int to =
      add_node(graph, random_node({source.channels, source.height / window.y, source.width / window.x}, random));
  connect(graph, from, to, Pooling{random.chance(0.8) ? PoolKind::max : PoolKind::average, window, random.chance(0.1)});
  return to;
}

}  // namespace

Graph random_map_graph(Random& random) {
  Graph graph{random_input({random.between(1, 2), random.between(5, 12), random.between(5, 19)}, random), {}, {}};
  const int inputs = graph.input.image.channels;
  for (int c = 0; c < inputs; ++c)
    add_node(graph, {.role = Role::input, .shape = graph.input.padded(1), .first_channel = c});
  const auto link = [&](int from, int to) {
    if (random.chance(0.25)) {
      return connect(graph, from, to,
                     Pooling{.kind = PoolKind::fractional_max, .scaled = true, .overlap = random.below(3)});
    }
    connect(graph, from, to, bridge(graph.nodes[from].shape, graph.nodes[to].shape));
  };
  for (int left = random.between(2, 5); left > 0; --left) {
    const int node = add_node(graph, random_node({1, random.between(1, 10), random.between(1, 20)}, random));
    for (int edges = random.between(1, 2); edges > 0; --edges) link(random.below(node), node);
  }
  const int sources = count_of(graph.nodes);
  for (int label = 0; label < 3; ++label) link(random.below(sources), add_node(graph, {.role = Role::output}));
  for (int node = inputs; node < sources; ++node) link(node, sources + random.below(3));
  graph.edges.push_back(random.pick(graph.edges));  // shares its weights
  validate(graph);
  return graph;
}

Graph random_layer_graph(Random& random) {
  constexpr std::array kChannels{1, 3, 6};
  Graph graph{random_input({random.pick(kChannels), random.between(4, 9), random.between(4, 9)}, random), {}, {}};
  int last = add_node(graph, {.role = Role::input, .shape = graph.input.padded(graph.input.image.channels)});
  for (int left = random.between(2, 4); left > 0; --left) {
    const int from = last;
    const bool pools = random.chance(0.3);
    last = convolve(graph, from, pools, random);
    if (pools) last = pool(graph, last, random);
    const Shape& before = graph.nodes[from].shape;
    const Shape& after = graph.nodes[last].shape;
    if (random.chance(0.3)) {
      const Edge twin = graph.edges.back();
      connect(graph, twin.from, twin.to, twin.operation);
    } else if (before.height == after.height && before.width == after.width && random.chance(0.5)) {
      connect(graph, from, last, Identity());
    }
  }
  Shape shape = graph.nodes[last].shape;
  if (random.chance(0.5)) {
    const int averaged = add_node(graph, {.shape = {shape.channels, 1, 1}});
    connect(graph, std::exchange(last, averaged), averaged, Pooling{PoolKind::average, {shape.height, shape.width}});
    shape = graph.nodes[last].shape;
  }
  const int output = add_node(graph, {.role = Role::output, .shape = {3, 1, 1}, .bias = true});
  connect(graph, last, output, Convolution{.kernel = {shape.height, shape.width}});
  validate(graph);
  return graph;
}

Graph random_path_graph(Random& random) {
  constexpr std::array kChannels{1, 3};
  Input input = random_input({random.pick(kChannels), random.between(4, 12), random.between(4, 12)}, random);
  input.padding = 0;
  convneat::Genome genome{{}, {{convneat::kFirstId}}};
  Id next = convneat::kFirstId + 1;
  convneat::Mutation mutation{genome, next, input.image, random};
  for (int left = random.between(2, 6); left > 0; --left) convneat::operators()[random.below(3)].apply(mutation);
  return convneat::lower(genome, input, 3);
}

std::vector<float> random_weights(const Graph& graph, Random& random) {
  Weights weights = initialise(graph, random);
  for (const Weights::Entry& entry : weights.entries()) {
    if (entry.key.kind == WeightKind::filter) continue;
    for (float& value : weights[entry].values) value += static_cast<float>(random.symmetric(0.4));
  }
  return WeightLayout(graph).flatten(weights);
}

}  // namespace evoconv
