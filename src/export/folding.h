#pragma once

#include "network/network.h"

namespace evoconv {

/// x * scale + shift, for each channel.
struct Affine {
  explicit Affine(int channels) : scale(channels, 1), shift(channels, 0) {}

  std::vector<double> scale;
  std::vector<double> shift;
  bool operator==(const Affine&) const = default;
};

/// A node in inference: its bias and its batch norm, as they stand on the two sides of its activation. An input node's
/// standardisation, of pixels in 0..1, stands before.
struct FoldedNode {
  Affine before;
  Affine after;
};

FoldedNode fold(const Network& network, const Node& node);

/// A pooling edge's trained scale, or 1.
double scale_of(const Network& network, const Edge& edge);

/// For each value of a convolution's filter, the source channel that it multiplies.
std::vector<int> source_channels(const Tensor& filter, int groups);

}  // namespace evoconv
