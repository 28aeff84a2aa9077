#include "engine/reference/reference.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "network/pool_windows.h"

namespace evoconv::reference {
namespace {

using Place = std::int64_t;
constexpr Place kNoWeight = -1;

struct Position {
  Place image;
  int channel;
  int y;
  int x;
};

Place place_of(const Shape& shape, const Position& at) {
  return ((at.image * shape.channels + at.channel) * shape.height + at.y) * shape.width + at.x;
}

Position position_of(const Shape& shape, Place place) {
  return {place / shape.size(), static_cast<int>(place / shape.pixels() % shape.channels),
          static_cast<int>(place / shape.width % shape.height), static_cast<int>(place % shape.width)};
}

/// The places of one channel, over all images.
std::vector<Place> places_in_channel(const Shape& shape, Place images, int channel) {
  std::vector<Place> places(images * shape.pixels());
  for (Place i = 0; i < std::ssize(places); ++i) {
    places[i] = place_of(shape, {i / shape.pixels(), channel, 0, 0}) + i % shape.pixels();
  }
  return places;
}

double activate(const Activation& activation, double x) {
  return std::min<double>(x * activation.gate(x), activation.cap);
}

double slope(const Activation& activation, double x) {
  if (x >= activation.cap) return 0;
  const double open = activation.gate(x);
  return open > activation.leak && open < 1 ? open + x / (2 * activation.knee) : open;
}

double sample(const Images& images, int index, int channel, double y, double x) {
  const Shape& shape = images.shape;
  y = std::clamp<double>(y, 0, shape.height - 1);
  x = std::clamp<double>(x, 0, shape.width - 1);
  double value = 0;
  for (int row = static_cast<int>(y); row <= std::ceil(y); ++row) {
    for (int column = static_cast<int>(x); column <= std::ceil(x); ++column) {
      const double share = (1 - std::abs(y - row)) * (1 - std::abs(x - column));
      value += share * images.image(index)[(row * shape.width + column) * shape.channels + channel];
    }
  }
  return value / 255;
}

template <class Visit>
void convolution_terms(const Convolution& conv, const Shape& source, const Shape& target, Place to, Visit visit) {
  const Position out = position_of(target, to);
  const int inputs = source.channels / conv.groups;
  const int first_input = out.channel / (target.channels / conv.groups) * inputs;
  Place weight = Place{out.channel} * inputs * conv.kernel.area();
  for (int channel = first_input; channel < first_input + inputs; ++channel) {
    for (int ky = 0; ky < conv.kernel.y; ++ky) {
      for (int kx = 0; kx < conv.kernel.x; ++kx, ++weight) {
        const int y = out.y * conv.stride.y + ky - conv.padding.y;
        const int x = out.x * conv.stride.x + kx - conv.padding.x;
        if (y < 0 || y >= source.height || x < 0 || x >= source.width) continue;
        visit(place_of(source, {out.image, channel, y, x}), weight);
      }
    }
  }
}

std::vector<Place> places_in_window(const PoolWindows& windows, const Shape& source, const Position& out) {
  std::vector<Place> places;
  for (int y = windows.row(out.y).begin; y < windows.row(out.y).end; ++y) {
    for (int x = windows.column(out.x).begin; x < windows.column(out.x).end; ++x) {
      places.push_back(place_of(source, {out.image, out.channel, y, x}));
    }
  }
  return places;
}

}  // namespace

Evaluator::Evaluator(Graph graph, bool training)
    : graph_(std::move(graph)), layout_(graph_), training_(training), nodes_(graph_.nodes.size()) {}

template <class Visit>
void Evaluator::for_each_term(const Edge& edge, Visit visit) const {
  const Shape& source = graph_.source(edge);
  const Shape& target = graph_.target(edge);
  const Place size = images_ * target.size();
  if (const Convolution* conv = edge.convolution()) {
    const Place filter = layout_.offset(WeightKind::filter, edge.weights);
    for (Place to = 0; to < size; ++to) {
      convolution_terms(*conv, source, target, to, [&](Place from, Place tap) { visit(to, from, 1, filter + tap); });
    }
  } else if (const Pooling* pool = edge.pooling()) {
    const Place scale = pool->scaled ? layout_.offset(WeightKind::pool_scale, edge.weights) : kNoWeight;
    PoolWindows windows(graph_, edge);
    windows.arrange(pooling_seed_);
    for (Place to = 0; to < size; ++to) {
      std::vector<Place> window = places_in_window(windows, source, position_of(target, to));
      if (pool->kind != PoolKind::average) {
        window = {std::ranges::max(window, {}, [&](Place from) { return nodes_[edge.from].value[from]; })};
      }
      for (const Place from : window) visit(to, from, 1.0 / count_of(window), scale);
    }
  } else {
    for (Place to = 0; to < size; ++to) {
      const Position out = position_of(target, to);
      if (out.channel < source.channels) visit(to, place_of(source, out), 1, kNoWeight);
    }
  }
}

template <class Visit>
void Evaluator::for_each_logit(Visit visit) {
  Place logit = 0;
  for (Place image = 0; image < images_; ++image) {
    for (int i = 0; i < count_of(nodes_); ++i) {
      const int channels = graph_.nodes[i].role == Role::output ? graph_.nodes[i].shape.channels : 0;
      for (int channel = 0; channel < channels; ++channel) visit(nodes_[i], image * channels + channel, logit++);
    }
  }
}

std::vector<double> Evaluator::forward(std::span<const double> weights, const Batch& batch) {
  weights_.assign(weights.begin(), weights.end());
  images_ = std::ssize(batch.indices);
  pooling_seed_ = batch.pooling_seed;
  const auto incoming = graph_.incoming();
  for (int i = 0; i < count_of(nodes_); ++i) {
    std::vector<double>& sum = nodes_[i].sum;
    sum.assign(images_ * graph_.nodes[i].shape.size(), 0);
    if (graph_.nodes[i].role == Role::input) load_input(i, batch);
    for (const int index : incoming[i]) {
      const Edge& edge = graph_.edges[index];
      for_each_term(edge, [&](Place to, Place from, double factor, Place weight) {
        sum[to] += factor * (weight == kNoWeight ? 1 : weights_[weight]) * nodes_[edge.from].value[from];
      });
    }
    finish_node(i);
  }
  std::vector<double> logits(images_ * graph_.classes());
  for_each_logit([&](NodeValues& node, Place place, Place logit) { logits[logit] = node.value[place]; });
  return logits;
}

std::vector<double> Evaluator::backward(std::span<const double> logit_gradient) {
  std::vector<double> gradient(weights_.size());
  for (NodeValues& node : nodes_) node.gradient.assign(node.value.size(), 0);
  for_each_logit([&](NodeValues& node, Place place, Place logit) { node.gradient[place] = logit_gradient[logit]; });
  const auto incoming = graph_.incoming();
  for (int i = count_of(nodes_) - 1; i >= 0; --i) {
    differentiate_node(i, gradient);
    for (const int index : incoming[i]) {
      NodeValues& source = nodes_[graph_.edges[index].from];
      for_each_term(graph_.edges[index], [&](Place to, Place from, double factor, Place weight) {
        const double change = factor * nodes_[i].gradient[to];
        source.gradient[from] += change * (weight == kNoWeight ? 1 : weights_[weight]);
        if (weight != kNoWeight) gradient[weight] += change * source.value[from];
      });
    }
  }
  return gradient;
}

void Evaluator::load_input(int index, const Batch& batch) {
  const Node& node = graph_.nodes[index];
  const Input& input = graph_.input;
  for (Place place = 0; place < std::ssize(nodes_[index].sum); ++place) {
    const Position at = position_of(node.shape, place);
    const double y = at.y - input.padding;
    const double x = at.x - input.padding;
    const Warp warp = batch.warps.empty() ? Warp() : batch.warps[at.image];
    if (y < 0 || y >= input.image.height || x < 0 || x >= input.image.width) continue;
    if (y >= warp.erase_top && y < warp.erase_bottom && x >= warp.erase_left && x < warp.erase_right) continue;
    const int channel = node.first_channel + at.channel;
    const double pixel = sample(*batch.images, batch.indices[at.image], channel, warp.yx * x + warp.yy * y + warp.y0,
                                warp.xx * x + warp.xy * y + warp.x0);
    nodes_[index].sum[place] = (pixel - input.mean[channel]) / input.deviation[channel] * warp.gain + warp.offset;
  }
}

void Evaluator::finish_node(int index) {
  const Node& node = graph_.nodes[index];
  auto& [sum, normalised, value, gradient, means, variances] = nodes_[index];
  normalised = value = sum;
  means = variances = std::vector<double>(node.shape.channels);
  for (int channel = 0; channel < node.shape.channels; ++channel) {
    const auto weight = [&](WeightKind kind) {
      return weights_[layout_.offset(kind, kind == WeightKind::bias ? node.bias_id() : node.id) + channel];
    };
    const std::vector<Place> places = places_in_channel(node.shape, images_, channel);
    for (const Place i : places) {
      if (node.bias) sum[i] += weight(WeightKind::bias);
      value[i] = node.norm == Norm::before_activation ? sum[i] : activate(node.activation, sum[i]);
    }
    if (node.norm == Norm::none) continue;

    double& mean = means[channel];
    double& variance = variances[channel];
    if (training_) {
      for (const Place i : places) mean += value[i] / count_of(places);
      for (const Place i : places) variance += (value[i] - mean) * (value[i] - mean) / count_of(places);
    } else {
      mean = weight(WeightKind::norm_mean);
      variance = weight(WeightKind::norm_variance);
    }
    for (const Place i : places) {
      normalised[i] = (value[i] - mean) / std::sqrt(variance + kNormEpsilon);
      value[i] = normalised[i] * weight(WeightKind::norm_scale) + weight(WeightKind::norm_shift);
      if (node.norm == Norm::before_activation) value[i] = activate(node.activation, value[i]);
    }
  }
}

void Evaluator::differentiate_node(int index, std::span<double> gradient) {
  const Node& node = graph_.nodes[index];
  NodeValues& values = nodes_[index];
  std::vector<double>& change = values.gradient;
  for (int channel = 0; channel < node.shape.channels; ++channel) {
    const auto place = [&](WeightKind kind) {
      return layout_.offset(kind, kind == WeightKind::bias ? node.bias_id() : node.id) + channel;
    };
    const std::vector<Place> places = places_in_channel(node.shape, images_, channel);
    const double count = count_of(places);
    if (node.norm != Norm::none) {
      const double scale = weights_[place(WeightKind::norm_scale)];
      const double shift = weights_[place(WeightKind::norm_shift)];
      double& scale_gradient = gradient[place(WeightKind::norm_scale)];
      double& shift_gradient = gradient[place(WeightKind::norm_shift)];
      for (const Place i : places) {
        if (node.norm == Norm::before_activation) {
          change[i] *= slope(node.activation, values.normalised[i] * scale + shift);
        }
        scale_gradient += change[i] * values.normalised[i];
        shift_gradient += change[i];
      }
      for (const Place i : places) {
        change[i] -= (shift_gradient + values.normalised[i] * scale_gradient) / count;
        change[i] *= scale / std::sqrt(values.variance[channel] + kNormEpsilon);
      }
      gradient[place(WeightKind::norm_mean)] = values.mean[channel];
      gradient[place(WeightKind::norm_variance)] = values.variance[channel] * count / std::max(count - 1, 1.0);
    }
    for (const Place i : places) {
      if (node.norm != Norm::before_activation) change[i] *= slope(node.activation, values.sum[i]);
      if (node.bias) gradient[place(WeightKind::bias)] += change[i];
    }
  }
}

}  // namespace evoconv::reference
