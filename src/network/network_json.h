#pragma once

#include "base/json.h"
#include "base/preprocessing.h"
#include "network/weights.h"

namespace evoconv {

void to_json(Json& json, const Shape& shape);
void from_json(const Json& json, Shape& shape);

void to_json(Json& json, const Graph& graph);
/// Validates what it reads.
void from_json(const Json& json, Graph& graph);

void to_json(Json& json, const Preprocessing& preprocessing);
void from_json(const Json& json, Preprocessing& preprocessing);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WeightKey, kind, id)

/// Values are binary, so these are for CBOR and not for text.
void to_json(Json& json, const Tensor& tensor);
void from_json(const Json& json, Tensor& tensor);
void to_json(Json& json, const Network& network);
void from_json(const Json& json, Network& network);
Json floats_to_json(std::span<const float> values);
std::vector<float> floats_from_json(const Json& json);

}  // namespace evoconv
