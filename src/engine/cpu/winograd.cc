// 3x3 convolutions with a quarter of the multiplications. Each 6x6 tile of the source becomes 36 points, each point has
// its own matrix product over the channels, and the 36 products become a 4x4 tile of the target. The gradients are the
// same steps transposed.
#include <optional>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/winograd.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/winograd_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

using namespace winograd;

template <class Format, class Target>
class WinogradConvolution final : public Kernel {
 public:
  explicit WinogradConvolution(const KernelSpec& spec)
      : wiring_(spec.wiring),
        offset_(spec.filter_offset()),
        inputs_(wiring_.source.shape.channels),
        outputs_(wiring_.target.shape.channels),
        padding_(spec.convolution().padding),
        tiles_(tiles_over(wiring_.target.shape, {kSide, kSide})),
        target_(spec),
        filter_(outputs_, inputs_, false),
        chunk_(round_up(std::clamp<Index>(kChunkBytes / column_bytes(), 8, 32), filter_.width())),
        sources_(wiring_.source, spec.groups(), tiles_, {kOutputs, kOutputs}, padding_),
        targets_(wiring_.target, spec.groups(), tiles_, {kSide, kSide}),
        source_changes_(wiring_.source_gradient, spec.groups(), tiles_, {kOutputs, kOutputs}, padding_),
        target_changes_(wiring_.target_gradient, spec.groups(), tiles_, {kSide, kSide}) {
    if (spec.options.training) gradient_ = std::make_unique<FilterGradient<Format>>(outputs_, inputs_);
    if (wiring_.source_gradient.data != nullptr) transposed_.emplace(outputs_, inputs_, true);
  }

  [[nodiscard]] Index scratch_size() const override {
    return results_size() + kPlanes * (filter_.width() * std::max(inputs_, outputs_) + 1) +
           (gradient_ ? kPlanes / kTerms * (chunk_ * (inputs_ + outputs_) + 2) : 0);
  }

  void prepare(const Pass& pass) override {
    filter_.set(pass.weights + offset_);
    if (transposed_) transposed_->set(pass.weights + offset_);
  }

  void forward(const Pass& pass) override {
    const Points in = product_points(pass, inputs_);
    for_each_chunk(columns(pass), filter_.width(), 1, [&](Index first, Index count) {
      for (Index i = 0; i < count; ++i) {
        read_source(sources_[first + i], inputs_, ahead(), Writer<true, false>{in.from_column(i), {}});
      }
      multiply(pass, filter_, in, count,
               [&](Index i, Range channels, const Vec* points) { write_target(first + i, channels, points); });
    });
  }

  void backward(const Pass& pass) override {
    const Points for_product = product_points(pass, outputs_);
    const Points in(for_product.plane(kPlanes).first, inputs_, chunk_);
    const Points change(in.plane(kPlanes / kTerms).first, outputs_, chunk_);
    cleared_ = pixel(wiring_.source_gradient, 0);
    for_each_chunk(columns(pass), chunk_, filter_.width(), [&](Index start, Index length) {
      for_each_chunk(length, filter_.width(), 1, [&](Index first, Index count) {
        differentiate(pass, {start + first, count}, in.from_column(first), change.from_column(first), for_product);
      });
      gradient_->add(change, in, length, start > 0);
    });
    gradient_->add_to(pass.gradient + offset_);
  }

 private:
  static constexpr int kSide = Target::kSide;
  static constexpr Index kTerms = Format::kTerms;
  static constexpr Index kChunkBytes = 128 << 10;
  template <bool kForProduct, bool kForGradient>
  using Writer = PointWriter<Format, kForProduct, kForGradient>;

  [[nodiscard]] Index columns(const Pass& pass) const { return Index{pass.groups} * tiles_.area(); }
  [[nodiscard]] Index column_bytes() const { return kPlanes / kTerms * (inputs_ + outputs_) * Index{sizeof(Vec)}; }
  [[nodiscard]] Index ahead() const { return kOutputs * wiring_.source.pitch(); }

  [[nodiscard]] Index results_size() const {
    return filter_.width() * std::max(filter_.column_pitch(), transposed_ ? transposed_->column_pitch() : 0);
  }

  [[nodiscard]] Points product_points(const Pass& pass, Index channels) const {
    return {vectors(pass.scratch) + results_size(), divide_up(channels, kTerms), filter_.width()};
  }

  /// Calls `take(column, channels, their points)` for each block of the product.
  template <class Take>
  static HWY_INLINE void multiply(const Pass& pass, const Filter<Format>& filter, Points in, Index count,
                                  const Take& take) {
    Vec* out = vectors(pass.scratch);
    for (const Range& channels : filter.blocks()) {
      filter.multiply(channels, in, count, out);
      for (Index i = 0; i < count; ++i) take(i, channels, out + i * filter.column_pitch());
    }
  }

  /// Leaves the points of some columns in `in` and `change` for the filter's gradient, and carries their change back.
  /// In fp32 the product can read `change` too.
  void differentiate(const Pass& pass, Range columns, Points in, Points change, Points for_product) {
    for (Index i = 0; i < columns.count; ++i) {
      read_source(sources_[columns.first + i], inputs_, ahead(), Writer<false, true>{{}, in.from_column(i)});
    }
    for (Index i = 0; i < columns.count; ++i) {
      if (transposed_) {
        read_change(columns.first + i, Writer < kTerms == 2,
                    true > {for_product.from_column(i), change.from_column(i)});
      } else {
        read_change(columns.first + i, Writer<false, true>{{}, change.from_column(i)});
      }
    }
    if (!transposed_) return;
    auto& transposed = *transposed_;
    clear_through(columns.end() - 1);
    multiply(pass, transposed, kTerms == 2 ? for_product : change, columns.count,
             [&](Index i, Range channels, const Vec* points) {
               add_source_change(source_changes_[columns.first + i], channels, points);
             });
  }

  /// Clears the source's gradient just ahead of the tiles that add to it, while it will still be in cache for them.
  void clear_through(Index column) {
    if (wiring_.adds_to_source_gradient) return;
    const Maps& maps = wiring_.source_gradient;
    const Index row = column / tiles_.x % tiles_.y;
    const Index reach = row + 1 < tiles_.y ? row * kOutputs + kPoints - padding_.y : maps.shape.height;
    Vec* end = pixel(maps, column / tiles_.area(), std::clamp<Index>(reach, 0, maps.shape.height));
    clear(cleared_, end - cleared_);
    cleared_ = end;
  }

  HWY_NOINLINE HWY_FLATTEN void write_target(Index column, Range channels, const Vec* points) {
    const auto& tile = targets_[column];
    const bool adds = wiring_.adds_to_target;
    for (Index c = channels.first; c < channels.end(); ++c, points += kChannelPitch) {
      Square square;
      read_points<kOutputs, to_output>(points, [&](int y, int x, Vec value) { square[y][x] = value; });
      target_.write(tile, column, c, square, adds);
    }
  }

  template <class Writer>
  HWY_NOINLINE HWY_FLATTEN void read_change(Index column, Writer writer) {
    const auto& tile = target_changes_[column];
    const Index channels = outputs_;
    for (Index c = 0; c < channels; ++c) {
      Square square;
      target_.read(tile, column, c, square);
      writer.template write<kOutputs, from_output>(c, [&](int y, int x) { return square[y][x]; });
    }
  }

  Wiring wiring_;
  Index offset_;
  Index inputs_;
  Index outputs_;
  Extent padding_;
  Extent tiles_;
  Target target_;
  Filter<Format> filter_;
  Index chunk_;  ///< columns whose points are kept, so that the filter's gradient adds up its lanes once for all
  std::optional<Filter<Format>> transposed_;
  std::unique_ptr<FilterGradient<Format>> gradient_;
  Tiling<kPoints, kPoints> sources_;
  Tiling<kSide, kSide> targets_;
  Tiling<kPoints, kPoints> source_changes_;
  Tiling<kSide, kSide> target_changes_;
  Vec* cleared_ = nullptr;
};

template <class Format>
using PlainWinograd = WinogradConvolution<Format, PlainTarget>;
template <class Format>
using PooledWinograd = WinogradConvolution<Format, PooledTarget>;

KernelPtr make_winograd(const KernelSpec& spec) {
  return spec.pools ? make_in_format<PooledWinograd>(spec) : make_in_format<PlainWinograd>(spec);
}

}  // namespace
}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace evoconv::cpu {
EVOCONV_EXPORT_KERNEL(winograd)
}  // namespace evoconv::cpu
#endif
