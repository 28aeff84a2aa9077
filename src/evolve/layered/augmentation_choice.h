#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/augmentation.h"
#include "engine/score.h"

namespace evoconv {

/// One kind of change each, for a network that has never seen any.
std::vector<Augmentation> augmentation_trials(const Shape& image);

/// The kinds under which that network still finds every class. The others would teach wrong labels.
Augmentation harmless_augmentation(const Score& unchanged, std::span<const Score> trials);

/// Augmentation slows learning and prevents overfitting. So its strength follows how far a training could overfit.
/// Hard images are those that the probe gets wrong.
Augmentation dose(const Augmentation& harmless, double epochs, double weights_per_hard_image);

/// Such as "flip_x, shift".
std::string kinds_in(const Augmentation& augmentation);

}  // namespace evoconv
