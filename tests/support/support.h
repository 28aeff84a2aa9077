#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "base/files.h"
#include "base/random.h"
#include "data/dataset.h"
#include "evolve/strategy.h"

namespace evoconv {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// The message of the InputError that the action throws.
std::string refusal(const std::function<void()>& action);

/// Runs a property on seeds that RapidCheck draws and shrinks. The property uses GoogleTest's assertions.
void for_all_seeds(const std::function<void(Random&)>& property, int cases = 100);

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const Path& path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }
  /// Creates the folders on the way too.
  Path write(const Path& name, std::string_view content) const;  // NOLINT(modernize-use-nodiscard)

 private:
  Path path_;
};

Images noise_images(const Shape& shape, int count, int classes, Random& random);

/// Noisy images in which class k has a bright bar: a row for even k, a column for odd k. A fifth is for validation.
Dataset bars(int count, int classes = 4, const Shape& shape = {1, 12, 10}, std::uint64_t seed = 0);

Task task_for(const Dataset& data);

/// IDX bytes with these dimensions.
std::string idx_bytes(const std::vector<std::uint32_t>& dimensions, const std::vector<std::uint8_t>& values);
/// Writes <prefix>-images-idx3-ubyte and its labels.
void write_idx(const TemporaryFolder& folder, const std::string& prefix, const Images& images);

/// Single maps with growing, shrinking and mixed edges, fractional pooling and a shared filter.
Graph random_map_graph(Random& random);
/// Many channels, with every kind of convolution, pooling, identity and node.
Graph random_layer_graph(Random& random);
/// A ConvNEAT genome, with shared filters and biases, and dense layers.
Graph random_path_graph(Random& random);

/// No value is at its default, so that a kernel that ignores one is caught.
std::vector<float> random_weights(const Graph& graph, Random& random);

}  // namespace evoconv
