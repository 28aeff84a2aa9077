#include "engine/predictor.h"

#include <algorithm>
#include <atomic>

#include "base/arithmetic.h"
#include "engine/draws.h"

namespace evoconv {
namespace {

/// Small enough for the maps to stay in cache.
constexpr int kBatch = kScoringBatch;

}  // namespace

Predictor::Predictor(const Graph& graph, const Backend& backend, ThreadPool& pool, int threads, const Tap& tap)
    : pool_(pool), classes_(graph.classes()), executors_(threads) {
  for (auto& executor : executors_)
    executor = backend.compile(graph, {.capacity = kBatch, .training = false, .tap = tap});
}

std::vector<float> Predictor::logits(std::span<const float> weights, const Images& images, std::span<const int> indices,
                                     const Augmentation& augmentation) {
  std::vector<float> logits(indices.size() * classes_);
  std::atomic<std::size_t> next = 0;
  pool_.spread(count_of(executors_), [&](int thread) {
    Executor& executor = *executors_[thread];
    executor.set_weights(weights);
    std::vector<Warp> warps;
    for (std::size_t first = next.fetch_add(kBatch); first < indices.size(); first = next.fetch_add(kBatch)) {
      const std::size_t count = std::min<std::size_t>(kBatch, indices.size() - first);
      warps.resize(augmentation == Augmentation() ? 0 : count);
      draw_for_scoring(augmentation, images.shape, first, warps);
      executor.forward({&images, indices.subspan(first, count), warps},
                       std::span(logits).subspan(first * classes_, count * classes_));
    }
  });
  return logits;
}

}  // namespace evoconv
