// Any convolution, as a matrix product with the patches under the filter. Patches are gathered a cache-sized chunk at
// a time; 1x1 and dense convolutions read the maps as they lie.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/patch_convolution.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/products-inl.h"
#include "engine/cpu/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

/// A column is one output position of one image group. A patch is [channel group][tap][channel].
class PatchConvolution final : public Kernel {
 public:
  explicit PatchConvolution(const KernelSpec& spec)
      : wiring_(spec.wiring),
        conv_(spec.convolution()),
        offset_(spec.filter_offset()),
        pools_(spec.pools),
        channels_(wiring_.source.shape.channels / conv_.groups),
        inputs_(channels_ * conv_.kernel.area()),
        outputs_(wiring_.target.shape.channels / conv_.groups),
        matrices_(conv_.groups, outputs_, inputs_, spec.options),
        choices_(spec) {
    const Maps& source = wiring_.source;
    for (int group = 0; group < conv_.groups; ++group) {
      for (int tap = 0; tap < conv_.kernel.area(); ++tap) {
        const Extent at{tap / conv_.kernel.x, tap % conv_.kernel.x};
        for (Index c = group * channels_; c < (group + 1) * channels_; ++c) {
          taps_.push_back(at);
          offsets_.push_back((Index{at.y} * source.shape.width + at.x) * source.pitch() + c);
        }
      }
    }
    for (Index i = 0; i < inputs_; ++i) filter_places_.push_back(i % channels_ * conv_.kernel.area() + i / channels_);
    const bool is_pointwise = conv_.kernel.area() == 1 && conv_.stride.area() == 1;
    const bool is_dense = conv_.kernel == Extent{source.shape.height, source.shape.width} && conv_.groups == 1 &&
                          conv_.padding == Extent{0, 0} && source.pitch() == source.shape.channels;
    if (!pools_ && (is_pointwise || is_dense)) direct_pitch_ = is_pointwise ? source.pitch() : source.group_size();
  }

  [[nodiscard]] Index scratch_size() const override {
    return kChunk * (patch_pitch() + wiring_.target.pitch()) + matrices_.scratch_size(kChunk);
  }

  void prepare(const Pass& pass) override {
    set_weights(pass.weights + offset_, false);
    if (propagates()) set_weights(pass.weights + offset_, true);
  }

  void forward(const Pass& pass) override {
    const Scratch scratch = divide(pass);
    for_each_chunk(columns(pass), kChunk, kPoolSize, [&](Index first, Index count) {
      const Columns in = read_patches(first, count, scratch.patches);
      const Columns out = pools_ ? scratch.unpooled : columns_of(wiring_.target, first, wiring_.target.pitch());
      for (Index group = 0; group < conv_.groups; ++group) {
        matrices_.multiply(group, rows_of(in, group * inputs_), rows_of(out, group * outputs_), count,
                           !pools_ && wiring_.adds_to_target, scratch.rest);
      }
      if (pools_) pool(first, count, out);
    });
  }

  void backward(const Pass& pass) override {
    const Scratch scratch = divide(pass);
    const Maps& back = wiring_.source_gradient;
    const bool adds = wiring_.adds_to_source_gradient;
    if (propagates() && !adds && direct_pitch_ == 0) clear(pixel(back, 0), pass.groups * back.group_size());
    matrices_.clear_gradient();
    for_each_chunk(columns(pass), kChunk, kPoolSize, [&](Index first, Index count) {
      const Columns in = read_patches(first, count, scratch.patches);
      const Columns change =
          pools_ ? scratch.unpooled : columns_of(wiring_.target_gradient, first, wiring_.target.pitch());
      if (pools_) unpool(first, count, change);
      for (Index group = 0; group < conv_.groups; ++group) {
        const Columns own_change = rows_of(change, group * outputs_);
        matrices_.add_gradient(group, own_change, rows_of(in, group * inputs_), count, scratch.rest);
        if (!propagates()) continue;
        const Columns in_change = direct_pitch_ > 0 ? columns_of(back, first, direct_pitch_) : scratch.patches;
        matrices_.multiply_transposed(group, own_change, rows_of(in_change, group * inputs_), count,
                                      direct_pitch_ > 0 && adds, scratch.rest);
      }
      if (propagates() && direct_pitch_ == 0) add_patches(first, count, scratch.patches);
    });
    add_filter_gradient(pass.gradient + offset_);
  }

 private:
  static constexpr Index kChunk = 32;
  static constexpr Index kPoolSize = 4;

  struct Scratch {
    Columns patches;
    Columns unpooled;
    Vec* rest;
  };

  static Columns columns_of(const Maps& maps, Index first, Index pitch) {
    return {vectors(maps.data) + first * pitch, pitch};
  }
  static Columns rows_of(Columns columns, Index first) { return {columns.first + first, columns.pitch}; }

  [[nodiscard]] bool propagates() const { return wiring_.source_gradient.data != nullptr; }
  [[nodiscard]] Index patch_pitch() const { return std::ssize(offsets_) / 2 * 2 + 1; }

  [[nodiscard]] Index columns(const Pass& pass) const {
    return pass.groups * wiring_.target.shape.pixels() * (pools_ ? kPoolSize : 1);
  }

  [[nodiscard]] Scratch divide(const Pass& pass) const {
    Vec* unpooled = vectors(pass.scratch) + kChunk * patch_pitch();
    const Index pitch = wiring_.target.pitch();
    return {{vectors(pass.scratch), patch_pitch()}, {unpooled, pitch}, unpooled + kChunk * pitch};
  }

  void set_weights(const float* filter, bool transposed) {
    Index places[FilterMatrices::kBlock];
    const auto read = [&](Index i, bool is_weight, Index output, Index input) {
      places[i] = is_weight ? output * inputs_ + filter_places_[input] : -1;
    };
    matrices_.set_weights(transposed, read, [&](const auto& store) {
      for (Index group = 0; group < conv_.groups; ++group) {
        HWY_ALIGN float block[FilterMatrices::kBlock];
        const float* own = filter + group * outputs_ * inputs_;
        std::ranges::transform(places, block, [&](Index place) { return place < 0 ? 0 : own[place]; });
        store(group, block);
      }
    });
  }

  void add_filter_gradient(float* gradient) const {
    for (Index row = 0; row < conv_.groups * outputs_; ++row) {
      const float* sums = matrices_.gradient() + row / outputs_ * matrices_.gradient_pitch();
      for (Index input = 0; input < inputs_; ++input) {
        gradient[row * inputs_ + filter_places_[input]] += sums[matrices_.gradient_place(row % outputs_, input)];
      }
    }
  }

  /// Calls `inside(patch element, offset into the source maps)`, or `outside(patch element)` in the padding. The four
  /// positions of a pool are neighbouring columns.
  template <class Inside, class Outside>
  HWY_INLINE void for_each_element(Index first, Index count, Columns patches, Inside inside, Outside outside) const {
    const Maps source = wiring_.source;
    const Shape target = wiring_.target.shape;
    const Convolution conv = conv_;
    const Index side = pools_ ? 2 : 1;
    const Index size = std::ssize(offsets_);
    const Index* offsets = offsets_.data();
    const Extent* taps = taps_.data();
    const auto visit_patch = [&](Index group, Index y, Index x, Vec* patch) {
      const Index top = y * conv.stride.y - conv.padding.y;
      const Index left = x * conv.stride.x - conv.padding.x;
      const Index corner = group * source.group_size() + (top * source.shape.width + left) * source.pitch();
      const auto is_inside = [&](Extent tap) {
        return top + tap.y >= 0 && top + tap.y < source.shape.height && left + tap.x >= 0 &&
               left + tap.x < source.shape.width;
      };
      if (is_inside(taps[0]) && is_inside(taps[size - 1])) {
        for (Index i = 0; i < size; ++i) inside(patch[i], corner + offsets[i]);
        return;
      }
      for (Index i = 0; i < size; ++i) is_inside(taps[i]) ? inside(patch[i], corner + offsets[i]) : outside(patch[i]);
    };
    const Index position = first / (side * side);
    Index group = position / target.pixels();
    Index y = position / target.width % target.height;
    Index x = position % target.width;
    for (Index column = 0; column < count;) {
      for (Index i = 0; i < side * side; ++i, ++column) {
        visit_patch(group, y * side + i / 2, x * side + i % 2, patches.first + column * patches.pitch);
      }
      if (++x < target.width) continue;
      x = 0;
      if (++y < target.height) continue;
      y = 0;
      ++group;
    }
  }

  [[nodiscard]] HWY_NOINLINE Columns read_patches(Index first, Index count, Columns patches) const {
    if (direct_pitch_ > 0) return columns_of(wiring_.source, first, direct_pitch_);
    const Vec* in = pixel(wiring_.source, 0);
    for_each_element(
        first, count, patches, [in](Vec& element, Index at) { element = in[at]; },
        [](Vec& element) { element = zero(); });
    return patches;
  }

  HWY_NOINLINE void add_patches(Index first, Index count, Columns patches) const {
    Vec* out = pixel(wiring_.source_gradient, 0);
    for_each_element(
        first, count, patches, [out](Vec& element, Index at) { out[at] += element; }, [](Vec& /*element*/) {});
  }

  /// Calls `visit(the first of a pool's four vectors, offset into the pooled maps, its choices)`.
  template <class Visit>
  HWY_INLINE void for_each_pool(Index first, Index count, Columns unpooled, const Visit& visit) {
    const Index channels = wiring_.target.shape.channels;
    for (Index column = 0; column < count; column += kPoolSize) {
      const Index start = (first + column) / kPoolSize * unpooled.pitch;
      std::uint8_t* choices = choices_.at(start);
      for (Index c = 0; c < channels; ++c) {
        visit(unpooled.first + column * unpooled.pitch + c, start + c, choices + c * PoolChoices::kBytes);
      }
    }
  }

  void pool(Index first, Index count, Columns unpooled) {
    Vec* out = pixel(wiring_.target, 0);
    for_each_pool(first, count, unpooled,
                  [out, step = unpooled.pitch, adds = wiring_.adds_to_target](Vec* in, Index at, std::uint8_t* choice) {
                    const Vec best = PoolChoices::pool(in[0], in[step], in[2 * step], in[3 * step], choice);
                    out[at] = adds ? out[at] + best : best;
                  });
  }

  void unpool(Index first, Index count, Columns unpooled) {
    const Vec* change = pixel(wiring_.target_gradient, 0);
    for_each_pool(first, count, unpooled, [change, step = unpooled.pitch](Vec* out, Index at, std::uint8_t* choice) {
      PoolChoices::unpool(change[at], choice, out[0], out[step], out[2 * step], out[3 * step]);
    });
  }

  Wiring wiring_;
  Convolution conv_;
  Index offset_;
  bool pools_;
  Index channels_;  ///< this and the next two are for one channel group
  Index inputs_;
  Index outputs_;
  FilterMatrices matrices_;
  PoolChoices choices_;
  std::vector<Extent> taps_;          ///< of each patch element
  std::vector<Index> offsets_;        ///< of each patch element from the patch's corner
  std::vector<Index> filter_places_;  ///< of each element of a group's patch, in a filter
  Index direct_pitch_ = 0;            ///< from one patch to the next, if the source maps already are the patches
};

KernelPtr make_patch_convolution(const KernelSpec& spec) { return std::make_unique<PatchConvolution>(spec); }

}  // namespace
}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace evoconv::cpu {
EVOCONV_EXPORT_KERNEL(patch_convolution)
}  // namespace evoconv::cpu
#endif
