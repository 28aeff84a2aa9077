#pragma once

#include "data/dataset.h"
#include "engine/predictor.h"
#include "network/model.h"

namespace evoconv {

/// The range of every channel of every node, over a sample of the training images.
Ranges calibrate(const Network& network, const Dataset& data, int threads);

/// A node's bytes stand for (byte - zero) * step. Each channel has its own step, which costs nothing, since the next
/// filter takes it in.
struct Grid {
  static constexpr int kLowest = -128;
  static constexpr int kHighest = 127;

  int zero = 0;
  std::vector<double> steps;
};

/// Throws InputError if the model has no ranges.
Grid grid_of(const Model& model, const Node& node);

/// On a source's bytes less their zero, the filter is `values` times its output channel's scale.
struct ByteFilter {
  std::vector<std::int8_t> values;
  std::vector<double> scales;
};

ByteFilter quantise(const Model& model, const Edge& edge);

/// Runs a model on the CPU engine: as it is, or with its weights and maps rounded as the int8 exports round them.
class Inference {
 public:
  Inference(const Model& model, bool in_int8, int threads);

  /// A row for each image.
  std::vector<float> logits(const Images& images, std::span<const int> indices) {
    return predictor_.logits(weights_, images, indices);
  }

 private:
  Inference(const Network& network, const Tap& tap, int threads);

  ThreadPool pool_;
  std::vector<float> weights_;
  Predictor predictor_;
};

}  // namespace evoconv
