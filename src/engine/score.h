#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace evoconv {

enum class Metric : std::uint8_t { automatic, accuracy, balanced, loss };
constexpr auto names_of(Metric /*tag*/) { return std::array{"auto", "accuracy", "balanced", "loss"}; }

/// How a network did on some labelled images.
struct Score {
  double loss = 0;           ///< cross entropy, summed
  std::vector<int> images;   ///< by true class
  std::vector<int> correct;  ///< by true class

  [[nodiscard]] int count() const;
  [[nodiscard]] double mean_loss() const { return loss / count(); }
  [[nodiscard]] double accuracy() const;
  /// The mean recall of the classes that occur.
  [[nodiscard]] double balanced_accuracy() const;
  /// The accuracy of always naming the commonest class.
  [[nodiscard]] double baseline() const;
  /// Lower is better: the summed loss, or an error rate whose ties the loss breaks.
  [[nodiscard]] double fitness(Metric metric) const;
  /// The standard error of `fitness` that comes from the choice of images.
  [[nodiscard]] double noise(Metric metric) const;
};

/// Turns logits into probabilities, and returns the logarithm of the sum that it divided by.
double softmax(std::span<float> logits);

/// `logits` has a row for each label.
Score score_logits(std::span<const float> logits, std::span<const int> labels, int classes);

}  // namespace evoconv
