#include "report/diagram.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/arithmetic.h"
#include "evolve/convneat/genome.h"

namespace evoconv {
namespace {

using enum Diagram::Tone;

std::string size_of(const Shape& shape) {
  if (shape.pixels() == 1) return std::to_string(shape.channels);
  const std::string map = fmt::format("{}×{}", shape.height, shape.width);
  return shape.channels == 1 ? map : fmt::format("{}×{}", shape.channels, map);
}

std::string label_of(const Graph& graph, const Edge& edge) {
  if (const Pooling* pool = edge.pooling()) return pool->kind == PoolKind::average ? "average" : "max";
  const Convolution* conv = edge.convolution();
  if (conv == nullptr) return "shortcut";
  if (graph.target(edge).pixels() == 1) return "dense";
  const bool is_depthwise = conv->groups > 1 && conv->groups == graph.source(edge).channels;
  return fmt::format("{}×{}{}{}", conv->kernel.y, conv->kernel.x,
                     is_depthwise       ? " depthwise"
                     : conv->groups > 1 ? " grouped"
                                        : "",
                     conv->stride.area() > 1 ? " strided" : "");
}

/// Nodes that only carry one edge into the next are left out, and their edges become one arrow.
Diagram graph_diagram(const Model& model) {
  const Graph& graph = model.network.graph;
  const auto incoming = graph.incoming();
  Diagram diagram{"Network"};
  std::vector<Diagram::Arrow> leading(graph.nodes.size());
  int label = 0;
  for (int i = 0; i < count_of(graph.nodes); ++i) {
    const Node& node = graph.nodes[i];
    const bool is_hidden = node.role == Role::hidden;
    const bool is_carrier = is_hidden && node.is_plain() && incoming[i].size() == 1;
    std::string name = is_hidden ? "" : node.role == Role::input ? "input" : "classes";
    if (node.role == Role::output && node.shape.channels == 1) name = model.classes.at(label++);
    if (!is_carrier)
      leading[i] = {
          diagram.add({is_hidden ? size_of(node.shape) : name,
                       is_hidden || node.shape.size() == 1 ? "" : size_of(node.shape), is_hidden ? convolution : end})};
    for (const int index : incoming[i]) {
      const Edge& edge = graph.edges[index];
      const Diagram::Arrow& before = leading[edge.from];
      const Diagram::Arrow arrow{before.from, count_of(diagram.boxes) - 1,
                                 before.label + (before.label.empty() ? "" : "\n") + label_of(graph, edge),
                                 edge.convolution() == nullptr && (before.label.empty() || before.is_pooling)};
      (is_carrier ? leading[i] : diagram.arrows.emplace_back()) = arrow;
    }
  }
  return diagram;
}

std::vector<Diagram> path_diagrams(const Model& model) {
  const Shape& image = model.network.graph.input.image;
  const convneat::Genome genome = convneat::parse_genome(model.genome, image);
  const auto box_of = [](const convneat::NodeGene& node) -> Diagram::Box {
    if (node.is_dense()) return {fmt::format("dense {}", node.units), fmt::format("#{}", node.id), dense};
    return {fmt::format("{}×{}", node.kernel.y, node.kernel.x), fmt::format("#{}", node.id), convolution};
  };
  Diagram whole{"Genome"};
  Diagram apart{"Its paths"};
  const Diagram::Box input{"input", size_of(image), end};
  const Diagram::Box output{"classes", std::to_string(model.classes.size()), end};
  whole.add(input);
  std::map<Id, int> places;
  for (const convneat::NodeGene& node : genome.nodes) places[node.id] = whole.add(box_of(node));
  const int last = whole.add(output);
  std::set<std::pair<int, int>> joined;
  for (const convneat::PathGene& path : genome.paths) {
    int from = 0;
    apart.add(input);
    for (std::size_t step = 0; step <= path.nodes.size(); ++step) {
      const bool is_end = step == path.nodes.size();
      const int to = is_end ? last : places.at(path.nodes[step]);
      if (joined.emplace(from, to).second) whole.arrows.push_back({from, to});
      from = to;
      const int box = apart.add(whole.boxes[to]);
      apart.arrows.push_back({box - 1, box});
    }
  }
  return {whole, apart};
}

}  // namespace

std::vector<Diagram> diagrams_of(const Model& model) {
  return model.strategy == "convneat" ? path_diagrams(model) : std::vector{graph_diagram(model)};
}

std::optional<std::string> drawing_of(const Model& model, std::string_view extension) {
  if (extension == ".dot") return to_dot(diagrams_of(model));
  if (extension == ".svg") return to_svg(diagrams_of(model));
  return std::nullopt;
}

}  // namespace evoconv
