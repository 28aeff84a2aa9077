#pragma once

#include "base/json.h"
#include "base/preprocessing.h"
#include "network/network.h"

namespace evoconv {

void to_json(Json& json, const Shape& shape);
void from_json(const Json& json, Shape& shape);

void to_json(Json& json, const Graph& graph);
/// Validates what it reads.
void from_json(const Json& json, Graph& graph);

void to_json(Json& json, const Preprocessing& preprocessing);
void from_json(const Json& json, Preprocessing& preprocessing);

}  // namespace evoconv
