// Jobs and results as they are stored and sent. Weights are binary, so these are for CBOR and not for text.
#pragma once

#include "engine/job.h"
#include "network/network_json.h"

namespace evoconv {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Augmentation, flip_x, flip_y, shift, affine, lighting, erase)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Score, loss, images, correct)

void to_json(Json& json, const OptimiserState& state);
void from_json(const Json& json, OptimiserState& state);

/// All but the stop token.
void to_json(Json& json, const Job& job);
void from_json(const Json& json, Job& job);

void to_json(Json& json, const Result& result);
void from_json(const Json& json, Result& result);

}  // namespace evoconv
