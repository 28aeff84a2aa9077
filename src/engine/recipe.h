#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/schema.h"
#include "engine/augmentation.h"

namespace evoconv {

enum class Method : std::uint8_t { nesterov, adamw, muon };
constexpr auto names_of(Method /*tag*/) { return std::array{"nesterov", "adamw", "muon"}; }

enum class Schedule : std::uint8_t { geometric, linear };
constexpr auto names_of(Schedule /*tag*/) { return std::array{"geometric", "linear"}; }

enum class Decay : std::uint8_t { l2, multiply };
constexpr auto names_of(Decay /*tag*/) { return std::array{"l2", "multiply"}; }

enum class Precision : std::uint8_t { fp32, bf16 };
constexpr auto names_of(Precision /*tag*/) { return std::array{"fp32", "bf16"}; }

/// How to train. The defaults are those of the EXACT paper.
struct Recipe {
  int batch = 50;
  int shard = 64;
  Method optimiser = Method::nesterov;
  Schedule schedule = Schedule::geometric;
  double rate = 0.0125;
  double rate_factor = 0.95;
  double rate_floor = 0;
  double muon_rate = 0.08;
  double momentum = 0.5;
  double momentum_factor = 0.95;
  double momentum_limit = 0.99;
  double decay = 0.0005;
  double decay_factor = 0.95;
  double decay_floor = 0;
  Decay decay_kind = Decay::l2;
  double warmup = 0.02;
  double norm_momentum = 0.1;
  double label_smoothing = 0;
  double balance = 0;
  Precision precision = Precision::fp32;
  Augmentation augmentation{};

  // Strategies set these for each job.
  std::int64_t length = 1;    ///< images in the whole schedule
  std::int64_t period = 1;    ///< images between the steps of a geometric schedule
  double distillation = 0.5;  ///< the share of the target that comes from the job's teacher, if it has one

  void describe(Schema& schema, const std::string& prefix);
};

/// The schedule's values for one batch.
struct Rates {
  float rate = 0;
  float muon_rate = 0;
  float momentum = 0;
  float decay = 0;
};

/// For the batch that starts after `seen` images.
Rates rates_at(const Recipe& recipe, std::int64_t seen);

}  // namespace evoconv
