// Networks in the compact form in which they are stored and sent.
#pragma once

#include "base/bytes.h"
#include "base/json.h"
#include "network/network.h"

namespace evoconv {

void fields(auto& archive, MaybeConst<Shape> auto& shape) { archive(shape.channels, shape.height, shape.width); }
void fields(auto& archive, MaybeConst<Extent> auto& extent) { archive(extent.y, extent.x); }
void fields(auto& archive, MaybeConst<Edge> auto& edge) { archive(edge.from, edge.to, edge.operation, edge.weights); }
void fields(auto& archive, MaybeConst<Network> auto& network) { archive(network.graph, network.weights); }

void fields(auto& archive, MaybeConst<Convolution> auto& conv) {
  archive(conv.kernel, conv.stride, conv.padding, conv.groups);
}

void fields(auto& archive, MaybeConst<Pooling> auto& pool) {
  archive(pool.kind, pool.window, pool.scaled, pool.overlap);
}

void fields(auto& archive, MaybeConst<Node> auto& node) {
  archive(node.id, node.role, node.shape, node.first_channel, node.bias, node.norm, node.activation.leak,
          node.activation.cap, node.activation.knee, node.shared_bias);
}

/// Validates what it reads, unless that is the empty graph.
void fields(auto& archive, MaybeConst<Graph> auto& graph) {
  archive(graph.input.image, graph.input.mean, graph.input.deviation, graph.input.padding, graph.nodes, graph.edges);
  if (std::is_same_v<decltype(archive), ByteReader&> && !graph.nodes.empty()) validate(graph);
}

/// Each is one binary value, so these are for CBOR and not for text.
void to_json(Json& json, const Weights& weights);
void from_json(const Json& json, Weights& weights);
void to_json(Json& json, const Network& network);
void from_json(const Json& json, Network& network);

}  // namespace evoconv
