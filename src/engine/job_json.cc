#include "engine/job_json.h"

namespace evoconv {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe, batch, shard, optimiser, schedule, rate, rate_factor, rate_floor, muon_rate,
                                   momentum, momentum_factor, momentum_limit, decay, decay_factor, decay_floor,
                                   decay_kind, warmup, norm_momentum, label_smoothing, balance, precision, augmentation,
                                   length, period, distillation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scoring, images, every, metric, trials)

void fields(auto& archive, MaybeConst<Score> auto& score) { archive(score.loss, score.images, score.correct); }

void fields(auto& archive, MaybeConst<CurvePoint> auto& point) {
  archive(point.images, point.training_loss, point.validation_loss);
}

void fields(auto& archive, MaybeConst<Result> auto& result) {
  archive(result.id, result.failure, result.weights, result.state, result.end, result.validation, result.trials,
          result.curve, result.training_seconds, result.seconds_per_scored_image);
}

/// Without the teacher, and without the parts that gain members as settings do, which go by name.
void fields(auto& archive, MaybeConst<Job> auto& job) {
  archive(job.id, job.network, job.seed, job.begin, job.end, job.state, job.threads, job.is_slice);
}

Json recipe_json(const Recipe& recipe) { return recipe; }

Bytes encode_job(const Job& job) {
  return to_bytes(job, Json::to_cbor(Json::array({job.recipe, job.scoring})),
                  job.teacher ? std::optional(*job.teacher) : std::nullopt);
}

Job decode_job(ByteView bytes) {
  Job job;
  Bytes named;
  std::optional<Network> teacher;
  from_bytes(bytes, job, named, teacher);
  const Json parts = Json::from_cbor(named);
  parts.at(0).get_to(job.recipe);
  parts.at(1).get_to(job.scoring);
  if (teacher) job.teacher = std::make_shared<Network>(std::move(*teacher));
  return job;
}

Bytes encode_result(const Result& result) { return to_bytes(result); }

Result decode_result(ByteView bytes) {
  Result result;
  from_bytes(bytes, result);
  return result;
}

}  // namespace evoconv
