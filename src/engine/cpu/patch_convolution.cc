// Any convolution, as a matrix product with the patches under the filter. Patches are gathered a cache-sized chunk at
// a time; 1x1 and dense convolutions read the maps as they lie.
#include <optional>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/patch_convolution.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/filter_matrices-inl.h"
#include "engine/cpu/patches-inl.h"
#include "engine/cpu/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

template <class Format>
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
        patches_(spec),
        filter_(conv_.groups, outputs_, inputs_, 1, filter_places(false)),
        choices_(pools_ ? spec.groups() * wiring_.target.group_size() : 0) {
    if (spec.options.training)
      sums_ = std::make_unique<FilterSums<Format>>(conv_.groups, outputs_, inputs_, filter_places(false));
    if (wiring_.source_gradient.data != nullptr)
      transposed_.emplace(conv_.groups, inputs_, outputs_, 1, filter_places(true));
    const Maps& source = wiring_.source;
    const bool is_pointwise = conv_.kernel.area() == 1 && conv_.stride.area() == 1;
    const bool is_dense = conv_.kernel == Extent{source.shape.height, source.shape.width} && conv_.groups == 1 &&
                          conv_.padding == Extent{0, 0} && source.pitch() == source.shape.channels;
    if (!pools_ && (is_pointwise || is_dense)) direct_pitch_ = is_pointwise ? source.pitch() : source.group_size();
  }

  [[nodiscard]] Index scratch_size() const override {
    return kChunk * (patches_.pitch() + wiring_.target.pitch()) + kChunk * (inputs_ + outputs_ + 2);
  }

  void prepare(const Pass& pass) override {
    set_weights(filter_, pass.weights + offset_);
    if (transposed_) set_weights(*transposed_, pass.weights + offset_);
  }

  void forward(const Pass& pass) override {
    const Scratch scratch = divide(pass);
    for_each_chunk(columns(pass), kChunk, kPoolSize, [&](Index first, Index count) {
      const Columns in = read_patches(first, count, scratch.patches);
      const Columns out = pools_ ? scratch.unpooled : columns_of(wiring_.target, first, wiring_.target.pitch());
      for (Index group = 0; group < conv_.groups; ++group) {
        multiply<Format>(filter_.matrix(group), operand(in.from_row(group * inputs_)),
                         operand(out.from_row(group * outputs_)), count, !pools_ && wiring_.adds_to_target,
                         scratch.rest);
      }
      if (pools_) pool(first, count, out);
    });
  }

  void backward(const Pass& pass) override {
    const Scratch scratch = divide(pass);
    const Maps& back = wiring_.source_gradient;
    const bool adds = wiring_.adds_to_source_gradient;
    if (transposed_ && !adds && direct_pitch_ == 0) clear(pixel(back, 0), pass.groups * back.group_size());
    for_each_chunk(columns(pass), kChunk, kPoolSize, [&](Index first, Index count) {
      const Columns in = read_patches(first, count, scratch.patches);
      const Columns change =
          pools_ ? scratch.unpooled : columns_of(wiring_.target_gradient, first, wiring_.target.pitch());
      if (pools_) unpool(first, count, change);
      for (Index group = 0; group < conv_.groups; ++group) {
        const Columns own_change = change.from_row(group * outputs_);
        const Columns packed_change = pack(own_change, outputs_, count, scratch.rest);
        sums_->add(group, packed_change,
                   pack(in.from_row(group * inputs_), inputs_, count, packed_change.column(kChunk)),
                   divide_up<Index>(count, Format::kTerms), first > 0);
        if (!transposed_) continue;
        const Columns in_change = direct_pitch_ > 0 ? columns_of(back, first, direct_pitch_) : scratch.patches;
        multiply<Format>(transposed_->matrix(group), operand(own_change), operand(in_change.from_row(group * inputs_)),
                         count, direct_pitch_ > 0 && adds, scratch.rest);
      }
      if (transposed_ && direct_pitch_ == 0) patches_.add_back(first, count, scratch.patches);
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

  /// For the filter's gradient, bf16 concatenates neighbouring columns.
  static Columns pack(Columns from, Index rows, Index count, Vec* scratch) {
    if (Format::kTerms == 1) return from;
    const Columns packed{scratch, rows | 1};
    for (Index n = 0; n < count; n += 2) {
      const Vec* first = from.column(n);
      Vec* out = packed.column(n / 2);
      const bool has_second = n + 1 < count;
      for (Index i = 0; i < rows; ++i)
        out[i] = Format::concatenate(first[i], has_second ? first[from.pitch + i] : zero());
    }
    return packed;
  }

  /// Within one group's filter.
  [[nodiscard]] PlaceOf filter_places(bool is_transposed) const {
    return [this, is_transposed](Index output, Index input) {
      if (is_transposed) std::swap(output, input);
      return output * inputs_ + input % channels_ * conv_.kernel.area() + input / channels_;
    };
  }

  [[nodiscard]] Index columns(const Pass& pass) const {
    return pass.groups * wiring_.target.shape.pixels() * (pools_ ? kPoolSize : 1);
  }

  [[nodiscard]] Scratch divide(const Pass& pass) const {
    Vec* unpooled = vectors(pass.scratch) + kChunk * patches_.pitch();
    const Index pitch = wiring_.target.pitch();
    return {{vectors(pass.scratch), patches_.pitch()}, {unpooled, pitch}, unpooled + kChunk * pitch};
  }

  void set_weights(PackedWeights<Format>& weights, const float* filter) const {
    weights.set([&](const int* places, const auto& store) {
      for (Index group = 0; group < conv_.groups; ++group) {
        Vec terms[Format::kTerms];
        const float* own = filter + group * outputs_ * inputs_;
        std::transform(places, places + Format::kTerms * kLanes, floats(terms),
                       [&](int place) { return place == kNowhere ? 0 : own[place]; });
        store(group, terms[0], terms[Format::kTerms - 1]);
      }
    });
  }

  void add_filter_gradient(float* gradient) const {
    sums_->for_each_vector([&](const int* places, const auto& read) {
      for (Index group = 0; group < conv_.groups; ++group) {
        const Vec sums = Format::kTerms == 1 ? read(group, 0) : read(group, 0) + read(group, 1);
        float* own = gradient + group * outputs_ * inputs_;
        for (int lane = 0; lane < kLanes; ++lane) {
          if (places[lane] != kNowhere) own[places[lane]] += floats(&sums)[lane];
        }
      }
    });
  }

  [[nodiscard]] Columns read_patches(Index first, Index count, Columns patches) const {
    if (direct_pitch_ > 0) return columns_of(wiring_.source, first, direct_pitch_);
    patches_.read(first, count, patches);
    return patches;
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
  Patches patches_;
  PackedWeights<Format> filter_;
  std::optional<PackedWeights<Format>> transposed_;
  std::unique_ptr<FilterSums<Format>> sums_;
  PoolChoices choices_;
  Index direct_pitch_ = 0;  ///< from one patch to the next, if the source maps already are the patches
};

KernelPtr make_patch_convolution(const KernelSpec& spec) { return make_in_format<PatchConvolution>(spec); }

}  // namespace
}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace evoconv::cpu {
EVOCONV_EXPORT_KERNEL(patch_convolution)
}  // namespace evoconv::cpu
#endif
