// How the parts of a strategy's state are saved.
#pragma once

#include "engine/job_json.h"
#include "evolve/breeder.h"
#include "evolve/long_training.h"

namespace evoconv {

Bytes encode_child(const Child& child);
Child decode_child(ByteView bytes);

void to_json(Json& json, const Member& member);
void from_json(const Json& json, Member& member);
void to_json(Json& json, const Child& child);
void from_json(const Json& json, Child& child);
void to_json(Json& json, const Population& population);
/// Adds the members.
void from_json(const Json& json, Population& population);
void to_json(Json& json, const Breeder& breeder);
void from_json(const Json& json, Breeder& breeder);
void to_json(Json& json, const LongTraining& training);
void from_json(const Json& json, LongTraining& training);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OperatorCount, generated, inserted)

}  // namespace evoconv
