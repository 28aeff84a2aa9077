// Jobs and results as they are stored and sent. Weights are binary, so the JSON is for CBOR and not for text.
#pragma once

#include "engine/job.h"
#include "network/network_bytes.h"

namespace evoconv {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Augmentation, flip_x, flip_y, shift, affine, lighting, erase)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Score, loss, images, correct)

void fields(auto& archive, MaybeConst<OptimiserState> auto& state) {
  archive(state.steps, state.velocity, state.squares);
}

Json recipe_json(const Recipe& recipe);

/// All but the stop token.
Bytes encode_job(const Job& job);
Job decode_job(ByteView bytes);
Bytes encode_result(const Result& result);
Result decode_result(ByteView bytes);

}  // namespace evoconv
