#include "network/network_json.h"

namespace evoconv {

void to_json(Json& json, const Shape& shape) { json = {shape.channels, shape.height, shape.width}; }
void from_json(const Json& json, Shape& shape) { shape = {json.at(0), json.at(1), json.at(2)}; }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Extent, y, x)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Activation, leak, cap, knee)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Convolution, kernel, stride, padding, groups)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Pooling, kind, window, scaled, overlap)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Input, image, mean, deviation, padding)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Crop, x, y, width, height)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ValueRange, low, high)

void to_json(Json& json, const Preprocessing& preprocessing) {
  json = {{"crop", preprocessing.crop}, {"range", preprocessing.range}};
}

void from_json(const Json& json, Preprocessing& preprocessing) {
  auto& [crop, range] = preprocessing;
  json.at("crop").get_to(crop);
  json.at("range").get_to(range);
  if ((crop && (crop->x < 0 || crop->y < 0 || crop->width < 1 || crop->height < 1)) ||
      (range && !(range->low < range->high))) {
    refuse("its crop or its range of values is empty");
  }
}

void to_json(Json& json, const Node& node) {
  json = {
      {"id", node.id},     {"role", node.role}, {"shape", node.shape},          {"first_channel", node.first_channel},
      {"bias", node.bias}, {"norm", node.norm}, {"activation", node.activation}};
  if (node.shared_bias) json["shared_bias"] = *node.shared_bias;
}

void from_json(const Json& json, Node& node) {
  node = {json.at("id"),   json.at("role"), json.at("shape"),     json.at("first_channel"),
          json.at("bias"), json.at("norm"), json.at("activation")};
  if (json.contains("shared_bias")) node.shared_bias = json["shared_bias"].get<Id>();
}

void to_json(Json& json, const Edge& edge) {
  if (const Convolution* conv = edge.convolution()) {
    json = *conv;
    json["type"] = "convolution";
  } else if (const Pooling* pool = edge.pooling()) {
    json = *pool;
    json["type"] = "pooling";
  } else {
    json["type"] = "identity";
  }
  json.update({{"from", edge.from}, {"to", edge.to}, {"weights", edge.weights}});
}

void from_json(const Json& json, Edge& edge) {
  edge = {json.at("from"), json.at("to"), Identity(), json.at("weights")};
  const Json& type = json.at("type");
  if (type == "convolution") {
    edge.operation = json.get<Convolution>();
  } else if (type == "pooling") {
    edge.operation = json.get<Pooling>();
  } else if (type != "identity") {
    refuse("{} is not a known edge type", type.dump());
  }
}

void to_json(Json& json, const Graph& graph) {
  json = {{"input", graph.input}, {"nodes", graph.nodes}, {"edges", graph.edges}};
}

void from_json(const Json& json, Graph& graph) {
  json.at("input").get_to(graph.input);
  json.at("nodes").get_to(graph.nodes);
  json.at("edges").get_to(graph.edges);
  validate(graph);
}

}  // namespace evoconv
