// A node's bias, batch norm and activation, fused: two sweeps over the maps forward and two backward.
#include <cmath>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/node.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

/// With x the sum and its bias, activated if that comes first, the norm gives (x - mean) * scale + shift.
struct Channel {
  float bias = 0;
  float mean = 0;
  float scale = 1;
  float shift = 0;
  float variance = 1;
  // The gradient through the norm is (change - mean_change - (x - mean) * tilt) * scale.
  float mean_change = 0;
  float tilt = 0;
};

struct SharpRectifier {
  HWY_INLINE explicit SharpRectifier(const Activation& activation)
      : leak(splat(activation.leak)), cap(splat(activation.cap)) {}

  [[nodiscard]] HWY_INLINE Vec apply(Vec x) const { return hn::Min(hn::Max(x, leak * x), cap); }
  [[nodiscard]] HWY_INLINE Vec differentiate(Vec x, Vec change) const {
    return hn::IfThenElseZero(x < cap, hn::IfThenElse(x > zero(), change, leak * change));
  }

  Vec leak;
  Vec cap;
};

struct SoftRectifier {
  HWY_INLINE explicit SoftRectifier(const Activation& activation)
      : leak(splat(activation.leak)), cap(splat(activation.cap)), slope(splat(0.5F / activation.knee)) {}

  [[nodiscard]] HWY_INLINE Vec apply(Vec x) const {
    return hn::Min(x * hn::Min(hn::Max(hn::MulAdd(x, slope, splat(0.5F)), leak), splat(1)), cap);
  }
  [[nodiscard]] HWY_INLINE Vec differentiate(Vec x, Vec change) const {
    const Vec gate = hn::MulAdd(x, slope, splat(0.5F));
    const Vec upper = hn::IfThenElse(gate < splat(1), hn::MulAdd(x, slope, gate), splat(1));
    return hn::IfThenElseZero(x < cap, hn::IfThenElse(gate > leak, upper, leak) * change);
  }

  Vec leak;
  Vec cap;
  Vec slope;
};

template <bool kActivatesFirst, class Rectifier>
class NodeKernel final : public Kernel {
 public:
  explicit NodeKernel(const KernelSpec& spec)
      : wiring_(spec.wiring), node_(spec.node), training_(spec.options.training), channels_(node_.shape.channels) {
    const auto offset = [&](WeightKind kind) { return spec.layout.offset(kind, node_.id); };
    if (node_.bias) bias_ = spec.layout.offset(WeightKind::bias, node_.bias_id());
    if (node_.norm == Norm::none) return;
    scale_ = offset(WeightKind::norm_scale);
    shift_ = offset(WeightKind::norm_shift);
    mean_ = offset(WeightKind::norm_mean);
    variance_ = offset(WeightKind::norm_variance);
  }

  [[nodiscard]] Index scratch_size() const override { return 2 * std::ssize(channels_); }

  void forward(const Pass& pass) override {
    for (Index c = 0; node_.bias && c < std::ssize(channels_); ++c) channels_[c].bias = pass.weights[bias_ + c];
    if (node_.norm != Norm::none) find_norm(pass);
    const Vec* sums = pixel(wiring_.source, 0);
    Vec* values = pixel(wiring_.target, 0);
    const Rectifier rectifier(node_.activation);
    sweep<0>(pass, values, [=](const Channel& channel, Index i, Vec /*live*/, Vec* /*totals*/) {
      const Vec normalised = normalise(channel, centre(channel, rectifier, sums[i]));
      values[i] = kActivatesFirst ? normalised : rectifier.apply(normalised);
    });
  }

  void backward(const Pass& pass) override {
    if (node_.norm != Norm::none) differentiate_norm(pass);
    const Vec* sums = pixel(wiring_.source, 0);
    Vec* changes = pixel(wiring_.target_gradient, 0);
    const Rectifier rectifier(node_.activation);
    sweep<1>(pass, changes, [=](const Channel& channel, Index i, Vec live, Vec* totals) {
      const Vec centred = centre(channel, rectifier, sums[i]);
      Vec change = norm_output_change(channel, rectifier, centred, changes[i]) - splat(channel.mean_change);
      change = hn::NegMulAdd(centred, splat(channel.tilt), change) * (splat(channel.scale) * live);
      if (kActivatesFirst) change = rectifier.differentiate(sums[i] + splat(channel.bias), change);
      changes[i] = change;
      totals[0] += change;
    });
    for (Index c = 0; node_.bias && c < std::ssize(channels_); ++c) pass.gradient[bias_ + c] += total(pass, c, 0);
  }

 private:
  /// Sweeps take a block of about this size one channel at a time.
  static constexpr Index kBlockVectors = 128;

  static HWY_INLINE Vec centre(const Channel& channel, const Rectifier& rectifier, Vec sum) {
    if (kActivatesFirst) return rectifier.apply(sum + splat(channel.bias)) - splat(channel.mean);
    return sum - splat(channel.mean - channel.bias);
  }

  static HWY_INLINE Vec normalise(const Channel& channel, Vec centred) {
    return hn::MulAdd(centred, splat(channel.scale), splat(channel.shift));
  }

  static HWY_INLINE Vec norm_output_change(const Channel& channel, const Rectifier& rectifier, Vec centred,
                                           Vec change) {
    return kActivatesFirst ? change : rectifier.differentiate(normalise(channel, centred), change);
  }

  static float total(const Pass& pass, Index channel, int which) {
    return sum_of_lanes(vectors(pass.scratch)[2 * channel + which]);
  }

  [[nodiscard]] float count(const Pass& pass) const { return static_cast<float>(pass.images * node_.shape.pixels()); }

  /// Calls `body(channel, vector index, 1 in the lanes that hold an image, totals)` for every vector of the maps, and
  /// leaves each channel's kTotals running sums in the scratch memory. The body touches the sums and `other`.
  template <int kTotals, bool kTouchesOther = true, class Body>
  HWY_INLINE void sweep(const Pass& pass, const Vec* other, const Body body) const {
    const Index channels = node_.shape.channels;
    const Index pixels = node_.shape.pixels();
    const Index pitch = wiring_.source.pitch();
    const Index block = std::max<Index>(kBlockVectors / pitch, 4);
    const Channel* parameters = channels_.data();
    const Vec* sums = pixel(wiring_.source, 0);
    Vec* totals = vectors(pass.scratch);
    clear(totals, 2 * channels);
    for (Index group = 0; group < pass.groups; ++group) {
      const Vec live =
          hn::IfThenElseZero(hn::FirstN(kFloats, std::min<Index>(kLanes, pass.images - group * kLanes)), splat(1));
      for (Index first = 0; first < pixels; first += block) {
        const Index begin = (group * pixels + first) * pitch;
        const Index end = begin + std::min(block, pixels - first) * pitch;
        for (Index c = 0; c < channels; ++c) {
          const Channel channel = parameters[c];
          Vec partial[2] = {zero(), zero()};
          if (channels == 1) {
#pragma GCC unroll 4
            for (Index i = begin; i < end; ++i) body(channel, i, live, partial);
          } else {
#pragma GCC unroll 4
            for (Index i = begin + c; i < end; i += pitch) {
              prefetch(sums + i, block * pitch);
              if (kTouchesOther) prefetch(other + i, block * pitch);
              body(channel, i, live, partial);
            }
          }
          for (int t = 0; t < kTotals; ++t) totals[2 * c + t] += partial[t];
        }
      }
    }
  }

  void find_norm(const Pass& pass) {
    if (training_) measure(pass);
    for (Index c = 0; c < std::ssize(channels_); ++c) {
      Channel& channel = channels_[c];
      if (!training_) {
        channel.mean = pass.weights[mean_ + c];
        channel.variance = pass.weights[variance_ + c];
      }
      channel.scale = pass.weights[scale_ + c] / std::sqrt(channel.variance + static_cast<float>(kNormEpsilon));
      channel.shift = pass.weights[shift_ + c];
    }
  }

  /// Measures from a value of the channel itself, so that a large mean does not drown the variance.
  void measure(const Pass& pass) {
    const Vec* sums = pixel(wiring_.source, 0);
    const Rectifier rectifier(node_.activation);
    for (Index c = 0; c < std::ssize(channels_); ++c) {
      channels_[c].mean = 0;
      channels_[c].mean = hn::GetLane(centre(channels_[c], rectifier, sums[c]));
    }
    sweep<2, false>(pass, nullptr, [=](const Channel& channel, Index i, Vec live, Vec* totals) {
      const Vec centred = centre(channel, rectifier, sums[i]) * live;
      totals[0] += centred;
      totals[1] = hn::MulAdd(centred, centred, totals[1]);
    });
    for (Index c = 0; c < std::ssize(channels_); ++c) {
      const float offset = total(pass, c, 0) / count(pass);
      channels_[c].mean += offset;
      channels_[c].variance = std::max(total(pass, c, 1) / count(pass) - offset * offset, 0.0F);
    }
  }

  void differentiate_norm(const Pass& pass) {
    const Vec* sums = pixel(wiring_.source, 0);
    const Vec* changes = pixel(wiring_.target_gradient, 0);
    const Rectifier rectifier(node_.activation);
    sweep<2>(pass, changes, [=](const Channel& channel, Index i, Vec /*live*/, Vec* totals) {
      const Vec centred = centre(channel, rectifier, sums[i]);
      const Vec change = norm_output_change(channel, rectifier, centred, changes[i]);
      totals[0] += change;
      totals[1] = hn::MulAdd(change, centred, totals[1]);
    });
    const float n = count(pass);
    for (Index c = 0; c < std::ssize(channels_); ++c) {
      Channel& channel = channels_[c];
      const float variance = channel.variance + static_cast<float>(kNormEpsilon);
      channel.mean_change = total(pass, c, 0) / n;
      channel.tilt = total(pass, c, 1) / (n * variance);
      pass.gradient[shift_ + c] += total(pass, c, 0);
      pass.gradient[scale_ + c] += total(pass, c, 1) / std::sqrt(variance);
      pass.gradient[mean_ + c] = channel.mean;
      pass.gradient[variance_ + c] = channel.variance * n / std::max(n - 1, 1.0F);
    }
  }

  Wiring wiring_;
  Node node_;
  bool training_;
  std::vector<Channel> channels_;
  Index bias_ = 0;
  Index scale_ = 0;
  Index shift_ = 0;
  Index mean_ = 0;
  Index variance_ = 0;
};

template <class Rectifier>
KernelPtr make_node_with(const KernelSpec& spec) {
  if (spec.node.norm == Norm::after_activation) return std::make_unique<NodeKernel<true, Rectifier>>(spec);
  return std::make_unique<NodeKernel<false, Rectifier>>(spec);
}

KernelPtr make_node(const KernelSpec& spec) {
  return spec.node.activation.knee > 0 ? make_node_with<SoftRectifier>(spec) : make_node_with<SharpRectifier>(spec);
}

}  // namespace
}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace evoconv::cpu {
EVOCONV_EXPORT_KERNEL(node)
}  // namespace evoconv::cpu
#endif
