// What a step does to one weight. Being constexpr, these compile for a GPU too.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>

namespace evoconv {

enum class UpdateRule : std::uint8_t { statistic, nesterov, adamw, muon };

/// All that the rules need to know of one step.
struct StepTerms {
  float rate = 0;
  float muon_rate = 0;
  float momentum = 0;
  float decay = 0;  ///< L2, of filters
  float keep = 1;   ///< multiplies filters after the step
  float mean_scale = 1;
  float square_scale = 1;
  float statistic_weight = 0;

  /// For the weights that are not filters.
  [[nodiscard]] constexpr StepTerms without_decay() const {
    StepTerms terms = *this;
    terms.decay = 0;
    terms.keep = 1;
    return terms;
  }
};

inline constexpr float kAdamMeanMemory = 0.9F;
inline constexpr float kAdamSquareMemory = 0.999F;

// Jordan's quintic, which trades exactness for speed: singular values end between about 0.7 and 1.2.
inline constexpr float kMuonLinear = 3.4445F;
inline constexpr float kMuonCubic = -4.775F;
inline constexpr float kMuonQuintic = 2.0315F;
inline constexpr int kMuonSteps = 3;
/// Added to squared norms before they divide.
inline constexpr float kTinySquare = 1e-20F;

constexpr void step_statistic(float& statistic, float measured, const StepTerms& terms) {
  statistic += terms.statistic_weight * (measured - statistic);
}

constexpr void step_nesterov(float& weight, float gradient, float& velocity, const StepTerms& terms) {
  const float slope = gradient + terms.decay * weight;
  velocity = terms.momentum * velocity + slope;
  weight -= terms.rate * (slope + terms.momentum * velocity);
}

template <std::floating_point Real>
constexpr void step_adamw(Real& weight, Real gradient, Real& mean, Real& square, const StepTerms& terms) {
  constexpr float kEpsilon = 1e-8F;
  mean += (1 - kAdamMeanMemory) * (gradient - mean);
  square += (1 - kAdamSquareMemory) * (gradient * gradient - square);
  const Real direction = terms.mean_scale * mean / (std::sqrt(terms.square_scale * square) + kEpsilon);
  weight -= terms.rate * (direction + terms.decay * weight);
}

/// Returns the direction that Muon orthogonalises.
constexpr float step_muon_velocity(float gradient, float& velocity, const StepTerms& terms) {
  velocity = terms.momentum * velocity + gradient;
  return gradient + terms.momentum * velocity;
}

}  // namespace evoconv
