#include "evolve/state_json.h"

namespace evoconv {

void fields(auto& archive, MaybeConst<NodeGene> auto& node) {
  archive(node.innovation, node.role, node.depth, node.shape, node.enabled);
}

void fields(auto& archive, MaybeConst<EdgeGene> auto& edge) {
  archive(edge.innovation, edge.from, edge.to, edge.link.type, edge.link.kernel, edge.link.groups, edge.link.shrink,
          edge.link.overlap, edge.enabled);
}

void fields(auto& archive, MaybeConst<Member> auto& member) {
  archive(member.id, member.genome.nodes, member.genome.edges, member.weights, member.fitness, member.origin,
          member.parents, member.hyperparameters);
}

void fields(auto& archive, MaybeConst<LongTraining> auto& training) {
  archive(training.network, training.images_per_second, training.scoring_seconds, training.state, training.seen,
          training.length, training.is_busy, training.has_failed);
}

Bytes encode_child(const Child& child) { return to_bytes(child.member, child.graph); }

Child decode_child(ByteView bytes) {
  Child child;
  from_bytes(bytes, child.member, child.graph);
  return child;
}

void to_json(Json& json, const Member& member) { json = Json::binary(to_bytes(member)); }
void from_json(const Json& json, Member& member) { from_bytes(json.get_binary(), member); }
void to_json(Json& json, const Child& child) { json = Json::binary(encode_child(child)); }
void from_json(const Json& json, Child& child) { child = decode_child(json.get_binary()); }
void to_json(Json& json, const LongTraining& training) { json = Json::binary(to_bytes(training)); }
void from_json(const Json& json, LongTraining& training) { from_bytes(json.get_binary(), training); }

void to_json(Json& json, const Population& population) { json = population.members(); }

void from_json(const Json& json, Population& population) {
  for (const Json& member : json) population.insert(member);
}

void to_json(Json& json, const Breeder& breeder) {
  json["innovations"] = Json::binary(to_bytes(breeder.innovations.next, breeder.innovations.edges));
  json["counts"] = breeder.counts;
}

void from_json(const Json& json, Breeder& breeder) {
  from_bytes(json.at("innovations").get_binary(), breeder.innovations.next, breeder.innovations.edges);
  json.at("counts").get_to(breeder.counts);
}

}  // namespace evoconv
