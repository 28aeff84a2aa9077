#include "network/shape_file.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "network/network_json.h"

namespace evoconv {
namespace {

constexpr Pooling kFractional{.kind = PoolKind::fractional_max, .scaled = true};
constexpr Activation kPaperActivation{0.1F, 5.5F};

Graph read_maps(const Json& json) {
  const Shape image = json.at("input");
  if (!is_sound(image)) refuse("its input size is out of range");
  Graph graph{plain_input(image), {}, {}};
  std::vector<Json> nodes = json.at("nodes");
  std::ranges::stable_sort(nodes, {}, [](const Json& node) { return node.at("depth").get<double>(); });
  std::map<Id, int> index;
  int channel = 0;
  for (const Json& entry : nodes) {
    Node node{entry.at("id"), entry.at("kind"), {1, entry.at("h"), entry.at("w")}};
    if (!is_sound(node.shape)) refuse("the size of node {} is out of range", node.id);
    if (node.role == Role::input) node.first_channel = channel++;
    if (node.role == Role::hidden) {
      node.norm = Norm::after_activation;
      node.activation = kPaperActivation;
    }
    index[node.id] = graph.add(node);
  }
  for (const Json& entry : json.at("edges")) {
    if (!index.contains(entry.at("from")) || !index.contains(entry.at("to")))
      refuse("edge {} names a missing node", entry.dump());
    if (entry.at("type") != "pool" && entry.at("type") != "conv")
      refuse("edge {} is neither conv nor pool", entry.dump());
    Edge edge{index[entry.at("from")], index[entry.at("to")], kFractional, count_of(graph.edges)};
    if (entry.at("type") == "conv") edge.operation = bridge(graph.source(edge), graph.target(edge));
    graph.edges.push_back(edge);
  }
  validate(graph);
  return graph;
}

}  // namespace

bool is_single_map_graph(const Graph& graph) {
  return std::ranges::all_of(graph.nodes, [](const Node& node) { return node.shape.channels == 1; }) &&
         std::ranges::all_of(graph.edges, [&](const Edge& edge) {
           using Operation = decltype(edge.operation);
           return edge.operation == Operation(kFractional) ||
                  edge.operation == Operation(bridge(graph.source(edge), graph.target(edge)));
         });
}

Json shape_json(const Graph& graph) {
  if (!is_single_map_graph(graph)) return {{"graph", graph}};
  Json json{{"input", graph.input.padded(graph.input.image.channels)}, {"classes", graph.classes()}};
  for (int i = 0; i < count_of(graph.nodes); ++i) {
    const Node& node = graph.nodes[i];
    const double depth = node.role == Role::hidden   ? static_cast<double>(i) / count_of(graph.nodes)
                         : node.role == Role::output ? 1
                                                     : 0;
    json["nodes"].push_back(
        {{"id", node.id}, {"kind", node.role}, {"depth", depth}, {"h", node.shape.height}, {"w", node.shape.width}});
  }
  for (const Edge& edge : graph.edges) {
    json["edges"].push_back({{"from", graph.nodes[edge.from].id},
                             {"to", graph.nodes[edge.to].id},
                             {"type", edge.pooling() != nullptr ? "pool" : "conv"}});
  }
  return json;
}

Graph parse_shape(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    return json.contains("graph") ? json["graph"].get<Graph>() : read_maps(json);
  } catch (const Json::exception& error) {
    refuse("{}", error.what());
  }
}

}  // namespace evoconv
