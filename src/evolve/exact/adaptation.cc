#include "evolve/exact/adaptation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "base/text.h"

namespace evoconv {
namespace {

constexpr double kFirstGain = 0.5;

struct Hyperparameter {
  double Recipe::* field;
  double low;
  double high;
  bool is_scale;  ///< so that it is drawn by ratio, and not by its gap to one
};

constexpr std::array kHyperparameters{
    Hyperparameter{&Recipe::rate, 1e-7, 1, true},      Hyperparameter{&Recipe::rate_factor, 0, 1, false},
    Hyperparameter{&Recipe::momentum, 0, 0.99, false}, Hyperparameter{&Recipe::momentum_factor, 0, 1, false},
    Hyperparameter{&Recipe::decay, 0, 0.1, true},      Hyperparameter{&Recipe::decay_factor, 0, 1, false}};

}  // namespace

void record_gain(OperatorGains& gains, const std::string& origin, bool inserted) {
  constexpr double kMemory = 0.97;
  for (const std::string_view name : split_text(origin, "+")) {
    double& gain = gains.try_emplace(std::string(name), kFirstGain).first->second;
    gain = kMemory * gain + (inserted ? 1 - kMemory : 0);
  }
}

std::vector<double> adapted_weights(const Operators& operators, const OperatorGains& gains, double progress) {
  constexpr double kEarlyGrowth = 5;
  constexpr double kLateGrowth = 0.7;
  // No operator dies out, since its time may yet come.
  constexpr double kFloor = 0.05;
  const double growth = std::lerp(kEarlyGrowth, kLateGrowth, progress * progress);
  std::vector<double> weights;
  for (const Operator& op : operators) {
    const int change = op.effect.nodes != 0 ? op.effect.nodes : op.effect.edges.value_or(0);
    const auto gain = gains.find(op.name);
    weights.push_back(op.weight * (change > 0 ? growth : 1) *
                      (kFloor + (gain == gains.end() ? kFirstGain : gain->second)));
  }
  return weights;
}

std::vector<double> random_hyperparameters(const Recipe& recipe, Random& random) {
  std::vector<double> values;
  for (const auto& [field, low, high, is_scale] : kHyperparameters) {
    const double factor = std::exp2(random.symmetric(is_scale ? 2 : 1));
    values.push_back(std::clamp(is_scale ? recipe.*field * factor : 1 - (1 - recipe.*field) * factor, low, high));
  }
  return values;
}

std::vector<double> simplex_hyperparameters(std::span<const Member> members, const Recipe& recipe, Random& random) {
  constexpr int kVertices = 5;
  std::vector<const Member*> vertices;
  for (const Member& member : members) {
    if (!member.hyperparameters.empty()) vertices.push_back(&member);
  }
  if (vertices.empty()) return random_hyperparameters(recipe, random);
  random.shuffle(vertices);
  vertices.resize(std::min(kVertices, count_of(vertices)));
  const Member& best = *std::ranges::min(vertices, {}, &Member::fitness);
  const double step = 0.5 + random.symmetric(1);
  std::vector<double> values;
  for (int i = 0; i < count_of(kHyperparameters); ++i) {
    double mean = 0;
    for (const Member* vertex : vertices) mean += vertex->hyperparameters[i] / count_of(vertices);
    values.push_back(
        std::clamp(mean + step * (best.hyperparameters[i] - mean), kHyperparameters[i].low, kHyperparameters[i].high));
  }
  return values;
}

Recipe with_hyperparameters(Recipe recipe, std::span<const double> values) {
  for (int i = 0; i < count_of(values); ++i) recipe.*kHyperparameters.at(i).field = values[i];
  return recipe;
}

}  // namespace evoconv
