// How the parts of a strategy's state are saved.
#pragma once

#include <string>

#include "engine/job_json.h"
#include "evolve/breeder.h"
#include "evolve/long_training.h"
#include "network/network_json.h"

namespace evoconv {

void to_json(Json& json, const Genome& genome);
void from_json(const Json& json, Genome& genome);
void to_json(Json& json, const Child& child);
void from_json(const Json& json, Child& child);
void to_json(Json& json, const Population& population);
/// Adds the members.
void from_json(const Json& json, Population& population);
void to_json(Json& json, const Breeder& breeder);
void from_json(const Json& json, Breeder& breeder);
void to_json(Json& json, const LongTraining& training);
void from_json(const Json& json, LongTraining& training);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Member, id, genome, weights, fitness, origin, parents, hyperparameters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OperatorCount, generated, inserted)

/// Reads Model::genome. Throws InputError if it is damaged.
Genome parse_genome(const std::string& text);

}  // namespace evoconv
