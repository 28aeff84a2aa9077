#include "evolve/layered/augmentation_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/arithmetic.h"

namespace evoconv {
namespace {

struct Kind {
  const char* name;
  double Augmentation::*field;
  double trial;
  double full;
};

constexpr std::array kKinds{
    Kind{"flip_x", &Augmentation::flip_x, 1, 0.5},   Kind{"flip_y", &Augmentation::flip_y, 1, 0.5},
    Kind{"shift", &Augmentation::shift, 0.08, 0.08}, Kind{"affine", &Augmentation::affine, 0.14, 0.14},
    Kind{"lighting", &Augmentation::lighting, 0.2, 0.2}, Kind{"erase", &Augmentation::erase, 0.35, 0.35}};

/// The largest share of a class's correct answers that is lost, less what chance explains.
double worst_drop(const Score& unchanged, const Score& changed) {
  double worst = 0;
  for (int label = 0; label < count_of(unchanged.images); ++label) {
    const double lost = unchanged.correct[label] - changed.correct[label];
    if (lost > 0) worst = std::max(worst, (lost - std::sqrt(lost)) / unchanged.correct[label]);
  }
  return worst;
}

}  // namespace

std::vector<Augmentation> augmentation_trials() {
  std::vector<Augmentation> trials(kKinds.size());
  for (int i = 0; i < count_of(kKinds); ++i) trials[i].*kKinds[i].field = kKinds[i].trial;
  return trials;
}

Augmentation harmless_augmentation(const Score& unchanged, std::span<const Score> trials) {
  // Any change costs a network that has not seen it something. Wrong labels win only when they near half of a class.
  constexpr double kHarmfulDrop = 0.4;
  Augmentation harmless;
  for (int i = 0; i < count_of(trials); ++i) {
    if (worst_drop(unchanged, trials[i]) < kHarmfulDrop) harmless.*kKinds[i].field = kKinds[i].full;
  }
  return harmless;
}

Augmentation dose(const Augmentation& harmless, double epochs, double weights_per_image) {
  const double risk = std::clamp(std::log10(epochs * weights_per_image / 10) / 1.5, 0.0, 1.0);
  Augmentation dosed = harmless;
  dosed.affine *= risk;
  dosed.lighting *= risk;
  dosed.erase *= risk;
  return dosed;
}

std::string kinds_in(const Augmentation& augmentation) {
  std::vector<std::string> names;
  for (const Kind& kind : kKinds) {
    if (augmentation.*kind.field > 0) names.push_back(fmt::format("{} {:.2g}", kind.name, augmentation.*kind.field));
  }
  return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace evoconv
