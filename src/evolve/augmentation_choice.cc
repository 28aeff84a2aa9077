#include "evolve/augmentation_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/arithmetic.h"
#include "network/cost.h"

namespace evoconv {
namespace {

struct Kind {
  const char* name;
  double Augmentation::* field;
  double trial;
  double full;
};

constexpr std::array kKinds{
    Kind{"flip_x", &Augmentation::flip_x, 1, 0.5},       Kind{"flip_y", &Augmentation::flip_y, 1, 0.5},
    Kind{"shift", &Augmentation::shift, 0.04, 0.09},     Kind{"affine", &Augmentation::affine, 0.14, 0.16},
    Kind{"lighting", &Augmentation::lighting, 0.2, 0.2}, Kind{"erase", &Augmentation::erase, 0.35, 0.45}};

// Any change costs a network that has not seen it something. Wrong labels win only when they near half of a class.
constexpr double kHarmfulDrop = 0.4;

/// The largest share of a class's correct answers that is lost, less that many standard errors.
double worst_drop(const Score& unchanged, const Score& changed, double errors) {
  double worst = 0;
  for (int label = 0; label < count_of(unchanged.images); ++label) {
    const double lost = unchanged.correct[label] - changed.correct[label];
    if (lost > 0) worst = std::max(worst, (lost - errors * std::sqrt(lost)) / unchanged.correct[label]);
  }
  return worst;
}

/// From 0 to 1. A small change is weakened by as much as it is shown to cost. A flip can ruin a classifier, so it must
/// be shown not to: the network has to be well above chance, and to stay there.
double safe_strength(const Kind& kind, const Score& unchanged, const Score& changed) {
  if (kind.trial < 1) return std::max(0.0, 1 - worst_drop(unchanged, changed, 1) / kHarmfulDrop);
  const double skill = unchanged.balanced_accuracy() - 1.0 / count_of(unchanged.images);
  const double lost =
      unchanged.balanced_accuracy() - changed.balanced_accuracy() + 2 * unchanged.noise(Metric::balanced);
  return worst_drop(unchanged, changed, 0) < kHarmfulDrop && lost < kHarmfulDrop * skill ? 1 : 0;
}

}  // namespace

std::vector<Augmentation> augmentation_trials(const Shape& image) {
  std::vector<Augmentation> trials(kKinds.size());
  for (int i = 0; i < count_of(kKinds); ++i) trials[i].*kKinds[i].field = kKinds[i].trial;
  for (Augmentation& trial : trials) {
    if (trial.shift > 0)
      trial.shift = std::max(trial.shift, 1.0 / std::max(image.height, image.width));  // a whole pixel
  }
  return trials;
}

Augmentation harmless_augmentation(const Score& unchanged, std::span<const Score> trials) {
  Augmentation harmless;
  for (int i = 0; i < count_of(trials); ++i) {
    harmless.*kKinds[i].field = kKinds[i].full * safe_strength(kKinds[i], unchanged, trials[i]);
  }
  return harmless;
}

Augmentation dose(const Augmentation& harmless, double epochs, double weights_per_hard_image) {
  // From 0 where training cannot memorise the hard images to 1 where it easily can.
  const double risk = std::clamp(std::log10(std::sqrt(epochs) * weights_per_hard_image / 12) / 1.3, 0.0, 1.0);
  Augmentation dosed = harmless;
  dosed.shift *= 0.6 + 0.4 * risk;
  dosed.affine *= risk;
  dosed.lighting *= risk;
  dosed.erase *= risk;
  // A weak distortion blurs as much as a strong one, and teaches less.
  constexpr double kWeakestAffine = 0.12;
  if (dosed.affine < kWeakestAffine) dosed.affine = 0;
  return dosed;
}

Augmentation weakened(Augmentation augmentation, double share) {
  for (const Kind& kind : kKinds) augmentation.*kind.field *= kind.trial < 1 ? share : 1;
  return augmentation;
}

std::string training_note(const Graph& graph, const Augmentation& augmentation) {
  std::vector<std::string> names;
  for (const Kind& kind : kKinds) {
    if (augmentation.*kind.field > 0) names.push_back(fmt::format("{} {:.2g}", kind.name, augmentation.*kind.field));
  }
  if (names.empty()) names = {"none"};
  return fmt::format("Training {} weights. Augmentation: {}.", cost_of(graph).weights, fmt::join(names, ", "));
}

}  // namespace evoconv
