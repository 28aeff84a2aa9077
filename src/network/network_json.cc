#include "network/network_json.h"

namespace evoconv {

void to_json(Json& json, const Shape& shape) { json = {shape.channels, shape.height, shape.width}; }
void from_json(const Json& json, Shape& shape) { shape = {json.at(0), json.at(1), json.at(2)}; }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Extent, y, x)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Activation, leak, cap, knee)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Node, id, role, shape, first_channel, bias, norm, activation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Convolution, kernel, stride, padding, groups)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pooling, kind, window, scaled)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Input, image, mean, deviation, padding)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Crop, x, y, width, height)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ValueRange, low, high)

void to_json(Json& json, const Preprocessing& preprocessing) {
  const auto& [crop, range] = preprocessing;
  json = {{"crop", crop ? Json(*crop) : Json()}, {"range", range ? Json(*range) : Json()}};
}

void from_json(const Json& json, Preprocessing& preprocessing) {
  auto& [crop, range] = preprocessing = {};
  if (!json.at("crop").is_null()) crop = json["crop"].get<Crop>();
  if (!json.at("range").is_null()) range = json["range"].get<ValueRange>();
  if ((crop && (crop->x < 0 || crop->y < 0 || crop->width < 1 || crop->height < 1)) ||
      (range && !(range->low < range->high))) {
    refuse("its crop or its range of values is empty");
  }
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
