#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/parallel.h"
#include "engine/executor.h"

namespace evoconv {

/// Runs a graph in inference mode over any number of images.
class Predictor {
 public:
  Predictor(const Graph& graph, const Backend& backend, ThreadPool& pool, int threads, const Tap& tap = {});

  /// A row for each image. The augmentation's draws are the same in every call.
  std::vector<float> logits(std::span<const float> weights, const Images& images, std::span<const int> indices,
                            const Augmentation& augmentation = {});

 private:
  ThreadPool& pool_;
  std::size_t classes_;
  std::vector<std::unique_ptr<Executor>> executors_;
};

}  // namespace evoconv
