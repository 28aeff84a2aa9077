#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

namespace evoconv {

/// One network to train. docs/model-file.md describes the graph and names the tensors.
struct TrainingJob {
  nlohmann::json graph;
  std::map<std::string, std::vector<float>> weights;  ///< to be changed in place, running statistics included
  nlohmann::json recipe;   ///< what the built-in trainer would do; its "length" is the whole schedule's
  std::int64_t begin = 0;  ///< the part of the schedule that is due, in images
  std::int64_t end = 0;
  std::uint64_t seed = 0;
  int threads = 1;
  std::stop_token stop;  ///< asks for an early end

  std::span<const std::uint8_t> pixels;  ///< of all images, each [row][column][channel]
  std::span<const int> labels;           ///< of all images
  std::span<const int> training_images;  ///< the only ones to train on
};

/// Takes the place of backpropagation; evoconv scores the result. Several threads call it at once.
using CustomTrainer = std::function<void(TrainingJob&)>;

}  // namespace evoconv
