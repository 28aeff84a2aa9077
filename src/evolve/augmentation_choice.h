#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/augmentation.h"
#include "engine/score.h"
#include "network/graph.h"

namespace evoconv {

/// One kind of change each, for a network that has never seen any.
std::vector<Augmentation> augmentation_trials(const Shape& image);

/// The kinds under which that network still finds every class. The others would teach wrong labels.
Augmentation harmless_augmentation(const Score& unchanged, std::span<const Score> trials);

/// Augmentation slows learning and prevents overfitting. So its strength follows how far a training could overfit.
/// Hard images are those that the probe gets wrong.
Augmentation dose(const Augmentation& harmless, double epochs, double weights_per_hard_image);

/// Flips as they are, and the other kinds at a share of their strength.
Augmentation weakened(Augmentation augmentation, double share);

/// Tells the user of a final training.
std::string training_note(const Graph& graph, const Augmentation& augmentation);

}  // namespace evoconv
