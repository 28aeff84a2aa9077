#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/preprocessing.h"
#include "network/network.h"

namespace evoconv {

inline constexpr int kModelFormat = 2;

/// By node id, the lowest value of each channel and then the highest of each.
using Ranges = std::map<Id, std::vector<float>>;

/// A trained network with all that it takes to use it, or to evolve it further.
struct Model {
  Network network;
  std::vector<std::string> classes;
  std::string strategy;
  std::string genome;                       ///< JSON that only the strategy reads
  std::vector<std::uint32_t> trained_on{};  ///< a sketch of the training images
  Preprocessing preprocessing{};
  Ranges ranges{};            ///< for int8
  bool prefers_int8 = false;  ///< it was sized for int8, which is then how it runs by default
};

/// The bytes of a safetensors file. docs/model-file.md describes it.
std::string encode_model(const Model& model);
/// Throws InputError on anything but a whole, consistent model.
Model decode_model(std::string_view bytes);

void save_model(const Model& model, const Path& file);
Model load_model(const Path& file);

}  // namespace evoconv
