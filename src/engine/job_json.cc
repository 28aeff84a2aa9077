#include "engine/job_json.h"

namespace evoconv {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe, batch, shard, optimiser, schedule, rate, rate_factor, rate_floor, muon_rate,
                                   momentum, momentum_factor, momentum_limit, decay, decay_factor, decay_floor,
                                   decay_kind, warmup, norm_momentum, label_smoothing, balance, precision, augmentation,
                                   length, period, distillation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scoring, images, every, metric, trials)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CurvePoint, images, training_loss, validation_loss)

void to_json(Json& json, const OptimiserState& state) {
  json = {
      {"steps", state.steps}, {"velocity", floats_to_json(state.velocity)}, {"squares", floats_to_json(state.squares)}};
}

void from_json(const Json& json, OptimiserState& state) {
  state = {json.at("steps"), floats_from_json(json.at("velocity")), floats_from_json(json.at("squares"))};
}

void to_json(Json& json, const Job& job) {
  json = {{"id", job.id},           {"network", job.network},  {"recipe", job.recipe}, {"seed", job.seed},
          {"begin", job.begin},     {"end", job.end},          {"state", job.state},   {"scoring", job.scoring},
          {"threads", job.threads}, {"is_slice", job.is_slice}};
  if (job.teacher) json["teacher"] = *job.teacher;
}

void from_json(const Json& json, Job& job) {
  job = {json.at("id"),  json.at("network"), json.at("recipe"),  json.at("seed"),    json.at("begin"),
         json.at("end"), json.at("state"),   json.at("scoring"), json.at("threads"), json.at("is_slice")};
  if (json.contains("teacher")) job.teacher = std::make_shared<Network>(json["teacher"].get<Network>());
}

void to_json(Json& json, const Result& result) {
  json = {{"id", result.id},
          {"failure", result.failure},
          {"weights", result.weights},
          {"state", result.state},
          {"end", result.end},
          {"validation", result.validation},
          {"trials", result.trials},
          {"curve", result.curve},
          {"training_seconds", result.training_seconds},
          {"seconds_per_scored_image", result.seconds_per_scored_image}};
}

void from_json(const Json& json, Result& result) {
  result = {json.at("id"),
            json.at("failure"),
            json.at("weights"),
            json.at("state"),
            json.at("end"),
            json.at("validation").get<std::optional<Score>>(),
            json.at("trials"),
            json.at("curve"),
            json.at("training_seconds"),
            json.at("seconds_per_scored_image")};
}

}  // namespace evoconv
