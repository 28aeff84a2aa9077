#include "evolve/genome_text.h"

#include <fmt/compile.h>

#include <algorithm>

#include "network/network_json.h"

namespace evoconv {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Link, type, kernel, groups, shrink, overlap)

void from_json(const Json& json, NodeGene& node) {
  node = {json.at("innovation"), json.at("role"), json.at("depth"), json.at("shape"), json.value("enabled", true)};
}

void from_json(const Json& json, EdgeGene& edge) {
  edge = {json.at("innovation"), json.at("from"), json.at("to"), json.value("link", Link()),
          json.value("enabled", true)};
}

// Every candidate gets one, and a tree of JSON values would cost more than breeding it does.
std::string genome_text(const Genome& genome) {
  fmt::memory_buffer text;
  const auto end_gene = [&](bool enabled) { text.append(std::string_view(enabled ? "}," : R"(,"enabled":false},)")); };
  const auto end_list = [&](std::string_view next) {
    if (text[text.size() - 1] == ',') text.resize(text.size() - 1);
    text.append(next);
  };
  text.append(std::string_view(R"({"nodes":[)"));
  for (const NodeGene& node : genome.nodes) {
    fmt::format_to(fmt::appender(text), FMT_COMPILE(R"({{"innovation":{},"role":"{}","depth":{},"shape":[{},{},{}])"),
                   node.innovation, name_of(node.role), node.depth, node.shape.channels, node.shape.height,
                   node.shape.width);
    end_gene(node.enabled);
  }
  end_list(R"(],"edges":[)");
  for (const EdgeGene& edge : genome.edges) {
    fmt::format_to(fmt::appender(text), FMT_COMPILE(R"({{"innovation":{},"from":{},"to":{})"), edge.innovation,
                   edge.from, edge.to);
    if (edge.link != Link()) text.append(R"(,"link":)" + Json(edge.link).dump());
    end_gene(edge.enabled);
  }
  end_list("]}");
  return fmt::to_string(text);
}

Genome parse_genome(const std::string& text) {
  Genome genome;
  try {
    const Json json = Json::parse(text);
    genome = {json.at("nodes"), json.at("edges")};
  } catch (const Json::exception& error) {
    refuse("the model's genome is damaged ({})", error.what());
  }
  const auto is_sound_node = [](const NodeGene& node) { return is_sound(node.shape); };
  const auto is_sound_edge = [&](const EdgeGene& edge) {
    return genome.node(edge.from).depth < genome.node(edge.to).depth && edge.link.groups >= 1 &&
           edge.link.kernel >= 1 && edge.link.overlap >= 0 && edge.link.overlap <= kMaxSide;
  };
  if (genome.edges.empty() || !std::ranges::all_of(genome.nodes, is_sound_node) ||
      !std::ranges::all_of(genome.edges, is_sound_edge)) {
    refuse("the model's genome is damaged");
  }
  return genome;
}

}  // namespace evoconv
