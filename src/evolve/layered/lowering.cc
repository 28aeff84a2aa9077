#include "evolve/layered/lowering.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace evoconv {
namespace {

using Operation = decltype(Edge::operation);

/// Builds the chain of plain nodes that one edge gene stands for.
class Chain {
 public:
  Chain(Graph& graph, int source, Id innovation)
      : graph_(graph), end_{source, 0, Identity()}, first_id_(innovation * kIdsInGene) {
    shape_ = graph.nodes[source].shape;
    is_image_ = graph.nodes[source].role == Role::input;
  }

  void halve() {
    const Extent window{std::min(2, shape_.height), std::min(2, shape_.width)};
    append(Pooling{is_image_ ? PoolKind::average : PoolKind::max, window}, halved(shape_));
  }

  void average() {
    if (shape_.pixels() > 1) append(Pooling{PoolKind::average, {shape_.height, shape_.width}}, {shape_.channels, 1, 1});
  }

  void convolve(int kernel, int channels, int groups = 1, int stride = 1) {
    const Shape shape{channels, shape_.height / stride, shape_.width / stride};
    append(same_size(kernel, std::gcd(groups, std::gcd(channels, shape_.channels)), stride), shape, first_id_);
    is_image_ = false;
  }

  void convolve_depthwise(int kernel) {
    if (kernel > 1) append(same_size(kernel, shape_.channels, 1), shape_, first_id_ + 1);
    is_image_ = false;
  }

  [[nodiscard]] bool can_stride() const { return shape_.height % 2 == 0 && shape_.width % 2 == 0; }

  /// The last edge, whose target does not exist yet.
  Edge finish(const Shape& target) {
    if (!is_open_ || shape_ != target) append(Identity(), target);
    return end_;
  }

 private:
  static Convolution same_size(int kernel, int groups, int stride) {
    return {{kernel, kernel}, {stride, stride}, {kernel / 2, kernel / 2}, groups};
  }

  void append(const Operation& operation, const Shape& shape, Id weights = 0) {
    if (is_open_) {
      end_.to = graph_.add({.id = first_id_ + nodes_++, .shape = shape_});
      graph_.edges.push_back(end_);
      end_.from = end_.to;
    }
    end_ = {end_.from, 0, operation, weights};
    shape_ = shape;
    is_open_ = true;
  }

  Graph& graph_;
  Edge end_;
  Id first_id_;
  Shape shape_;
  int nodes_ = 0;
  bool is_open_ = false;
  bool is_image_ = false;
};

void build_link(Chain& chain, const Link& link, int channels, int steps) {
  const bool shrinks_late = steps > 0 && link.type != LinkType::pooling && link.shrink != Shrink::pool_before;
  for (int i = shrinks_late ? 1 : 0; i < steps; ++i) chain.halve();
  const bool strides = shrinks_late && link.shrink == Shrink::stride;
  if (link.type == LinkType::separable) {
    chain.convolve_depthwise(link.kernel);
    if (strides) chain.halve();  // between the two halves, which saves as much as a stride
    chain.convolve(1, channels, link.groups);
    if (shrinks_late && !strides) chain.halve();
  } else if (link.type == LinkType::convolution) {
    const bool can_stride = strides && chain.can_stride();
    chain.convolve(link.kernel, channels, link.groups, can_stride ? 2 : 1);
    if (shrinks_late && !can_stride) chain.halve();
  }
}

}  // namespace

Shape halved(const Shape& shape) {
  return {shape.channels, std::max(1, shape.height / 2), std::max(1, shape.width / 2)};
}

std::optional<int> halvings(Shape from, const Shape& to) {
  for (int steps = 0;; ++steps, from = halved(from)) {
    if (from.height == to.height && from.width == to.width) return steps;
    if (from.pixels() == 1) return std::nullopt;
  }
}

std::optional<Graph> lower_layers(const Genome& genome, const Input& input, const Activation& activation) {
  Graph graph{input, {}, {}};
  std::map<Id, int> index;
  for (const NodeGene& gene : nodes_by_depth(genome)) {
    if (!is_sound(gene.shape)) return std::nullopt;
    std::vector<Edge> ends;
    for (const EdgeGene& edge : genome.edges) {
      if (edge.to != gene.innovation) continue;
      Chain chain(graph, index.at(edge.from), edge.innovation);
      if (gene.role == Role::output) {
        chain.average();
        chain.convolve(1, gene.shape.channels);
      } else if (const auto steps = halvings(genome.node(edge.from).shape, gene.shape)) {
        build_link(chain, edge.link, gene.shape.channels, *steps);
      } else {
        return std::nullopt;
      }
      ends.push_back(chain.finish(gene.shape));
    }
    Node node{
        .id = gene.innovation * kIdsInGene, .role = gene.role, .shape = gene.shape, .bias = gene.role == Role::output};
    if (gene.role == Role::hidden) {
      node.norm = Norm::before_activation;
      node.activation = activation;
    }
    index[gene.innovation] = graph.add(node);
    for (Edge& end : ends) end.to = index[gene.innovation];
    graph.edges.insert(graph.edges.end(), ends.begin(), ends.end());
  }
  return graph;
}

}  // namespace evoconv
