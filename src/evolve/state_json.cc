#include "evolve/state_json.h"

#include <algorithm>

namespace evoconv {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeGene, innovation, role, depth, shape, enabled)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Link, type, kernel, groups, shrink, overlap)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EdgeGene, innovation, from, to, link, enabled)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Innovations, next, edges)

void to_json(Json& json, const Genome& genome) { json = {{"nodes", genome.nodes}, {"edges", genome.edges}}; }
void from_json(const Json& json, Genome& genome) { genome = {json.at("nodes"), json.at("edges")}; }

void to_json(Json& json, const Child& child) { json = {{"member", child.member}, {"graph", child.graph}}; }
void from_json(const Json& json, Child& child) {
  const Json& graph = json.at("graph");
  child = {json.at("member"), graph.at("nodes").empty() ? Graph() : graph.get<Graph>()};
}

void to_json(Json& json, const Population& population) { json = population.members(); }
void from_json(const Json& json, Population& population) {
  for (const Json& member : json) population.insert(member);
}

void to_json(Json& json, const Breeder& breeder) {
  json = {{"innovations", breeder.innovations}, {"counts", breeder.counts}};
}
void from_json(const Json& json, Breeder& breeder) {
  json.at("innovations").get_to(breeder.innovations);
  json.at("counts").get_to(breeder.counts);
}

void to_json(Json& json, const LongTraining& training) {
  json = {{"network", training.network},   {"state", training.state},
          {"seen", training.seen},         {"length", training.length},
          {"busy", training.is_busy},      {"images_per_second", training.images_per_second},
          {"failed", training.has_failed}, {"scoring_seconds", training.scoring_seconds}};
}
void from_json(const Json& json, LongTraining& training) {
  training = {.network = json.at("network"),
              .images_per_second = json.at("images_per_second"),
              .scoring_seconds = json.at("scoring_seconds"),
              .state = json.at("state"),
              .seen = json.at("seen"),
              .length = json.at("length"),
              .is_busy = json.at("busy"),
              .has_failed = json.at("failed")};
}

Genome parse_genome(const std::string& text) {
  Genome genome;
  try {
    Json::parse(text).get_to(genome);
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
