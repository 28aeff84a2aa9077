#include "export/folding.h"

#include <cmath>

namespace evoconv {

FoldedNode fold(const Network& network, const Node& node) {
  const int channels = node.shape.channels;
  FoldedNode folded{Affine(channels), Affine(channels)};
  const Input& input = network.graph.input;
  for (int c = 0; c < channels; ++c) {
    const auto weight = [&](WeightKind kind, Id id) -> double { return network.weights.at({kind, id}).values[c]; };
    if (node.role == Role::input) {
      folded.before.scale[c] = 1.0 / input.deviation[node.first_channel + c];
      folded.before.shift[c] = -input.mean[node.first_channel + c] * folded.before.scale[c];
    }
    if (node.bias) folded.before.shift[c] = weight(WeightKind::bias, node.bias_id());
    if (node.norm == Norm::none) continue;
    Affine& norm = node.norm == Norm::before_activation ? folded.before : folded.after;
    norm.scale[c] =
        weight(WeightKind::norm_scale, node.id) / std::sqrt(weight(WeightKind::norm_variance, node.id) + kNormEpsilon);
    norm.shift[c] = (norm.shift[c] - weight(WeightKind::norm_mean, node.id)) * norm.scale[c] +
                    weight(WeightKind::norm_shift, node.id);
  }
  return folded;
}

double scale_of(const Network& network, const Edge& edge) {
  const bool is_scaled = edge.pooling() != nullptr && edge.pooling()->scaled;
  return is_scaled ? network.weights.at({WeightKind::pool_scale, edge.weights}).values[0] : 1;
}

std::vector<int> source_channels(const Tensor& filter, int groups) {
  std::vector<int> channels;
  for (int row = 0; row < filter.shape[0]; ++row) {
    const int first = row / (filter.shape[0] / groups) * filter.shape[1];
    for (int c = 0; c < filter.shape[1]; ++c)
      channels.insert(channels.end(), filter.shape[2] * filter.shape[3], first + c);
  }
  return channels;
}

}  // namespace evoconv
