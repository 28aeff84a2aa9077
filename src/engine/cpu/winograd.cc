// 3x3 convolutions with a quarter of the multiplications. Each 6x6 tile of the source becomes 36 points, each point has
// its own matrix product over the channels, and the 36 products become a 4x4 tile of the target. The gradients are the
// same steps transposed.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/winograd.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/products-inl.h"
#include "engine/cpu/tiles-inl.h"
#include "engine/cpu/winograd_transforms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

using winograd::kOutputs;
using winograd::kPoints;
using winograd::kTaps;
using winograd::transform_square;

constexpr Index kPlanes = Index{kPoints} * kPoints;
constexpr Index kArea = Index{kTaps} * kTaps;
constexpr int kPools = kOutputs / 2;
/// Columns at a time. The filter's gradient is summed over the lanes once for each chunk, so backward ones are longer.
constexpr Index kForwardChunk = 4;
constexpr Index kBackwardChunk = 8;

/// A chunk of tiles in the transformed domain, as [column][point][channel]. A column is a tile of one image group.
struct Points {
  Vec* first;
  Index channels;

  [[nodiscard]] HWY_INLINE Index point_pitch() const { return channels / 2 * 2 + 1; }
  [[nodiscard]] HWY_INLINE Index column_pitch() const { return kPlanes * point_pitch() + 1; }
  [[nodiscard]] HWY_INLINE Vec* column(Index index) const { return first + index * column_pitch(); }
  [[nodiscard]] HWY_INLINE Columns plane(Index point) const { return {first + point * point_pitch(), column_pitch()}; }
};

class WinogradConvolution final : public Kernel {
 public:
  explicit WinogradConvolution(const KernelSpec& spec)
      : wiring_(spec.wiring),
        padding_(spec.convolution().padding),
        offset_(spec.filter_offset()),
        pools_(spec.pools),
        inputs_(wiring_.source.shape.channels),
        outputs_(wiring_.target.shape.channels),
        tiles_{divide_up(wiring_.target.shape.height, pools_ ? kPools : kOutputs),
               divide_up(wiring_.target.shape.width, pools_ ? kPools : kOutputs)},
        matrices_(kPlanes, outputs_, inputs_, spec.options),
        choices_(spec),
        spare_choices_((outputs_ + 8) * PoolChoices::kBytes) {}

  [[nodiscard]] Index scratch_size() const override {
    const Index columns = kBackwardChunk;
    return 2 * std::max(inputs_, outputs_) + matrices_.scratch_size(columns) +
           columns * (Points{nullptr, inputs_}.column_pitch() + Points{nullptr, outputs_}.column_pitch());
  }

  void prepare(const Pass& pass) override {
    transform_filters(pass.weights + offset_, false);
    if (propagates()) transform_filters(pass.weights + offset_, true);
  }

  void forward(const Pass& pass) override {
    const Scratch scratch = divide(pass, kForwardChunk);
    for_each_chunk(columns(pass), kForwardChunk, 4, [&](Index first, Index count) {
      for (Index i = 0; i < count; ++i) read_source(locate(first + i), scratch, i);
      for (Index point = 0; point < kPlanes; ++point) {
        matrices_.multiply(point, scratch.in.plane(point), scratch.out.plane(point), count, false, scratch.rest);
      }
      for (Index i = 0; i < count; ++i) {
        pools_ ? write_pooled(locate(first + i), scratch, i) : write_target(locate(first + i), scratch, i);
      }
    });
  }

  void backward(const Pass& pass) override {
    const Scratch scratch = divide(pass, kBackwardChunk);
    matrices_.clear_gradient();
    for_each_chunk(columns(pass), kBackwardChunk, 4, [&](Index first, Index count) {
      for (Index i = 0; i < count; ++i) {
        read_source(locate(first + i), scratch, i);
        pools_ ? read_pooled_change(locate(first + i), scratch, i) : read_change(locate(first + i), scratch, i);
      }
      for (Index point = 0; point < kPlanes; ++point) {
        const Columns in = scratch.in.plane(point);
        matrices_.add_gradient(point, scratch.out.plane(point), in, count, scratch.rest);
        if (propagates())
          matrices_.multiply_transposed(point, scratch.out.plane(point), in, count, false, scratch.rest);
      }
      for (Index i = 0; propagates() && i < count; ++i) add_source_change(locate(first + i), scratch, i);
    });
    add_filter_gradient(pass.gradient + offset_);
  }

 private:
  struct Scratch {
    Vec* zeros;
    Vec* waste;
    Points in;
    Points out;
    Vec* rest;
  };

  struct Place {
    Index group;
    Index y;  ///< in tiles
    Index x;
  };

  [[nodiscard]] bool propagates() const { return wiring_.source_gradient.data != nullptr; }
  [[nodiscard]] Index columns(const Pass& pass) const { return Index{pass.groups} * tiles_.area(); }

  [[nodiscard]] Place locate(Index column) const {
    return {column / tiles_.area(), column / tiles_.x % tiles_.y, column % tiles_.x};
  }

  [[nodiscard]] Scratch divide(const Pass& pass, Index chunk) const {
    const Index widest = std::max(inputs_, outputs_);
    Vec* zeros = vectors(pass.scratch);
    clear(zeros, 2 * widest);
    const Points in{zeros + 2 * widest, inputs_};
    const Points out{in.column(chunk), outputs_};
    return {zeros, zeros + widest, in, out, out.column(chunk)};
  }

  [[nodiscard]] HWY_INLINE Tile<kPoints, kPoints> source_tile(const Maps& maps, Place at, Vec* outside) const {
    return {maps, at.group, at.y * kOutputs - padding_.y, at.x * kOutputs - padding_.x, outside};
  }

  /// Transforms `read(y, x, channel)` into a column of points.
  template <int kIn, void (&kTransform)(const Vec (&)[kIn], Vec (&)[kPoints]), class Read>
  static HWY_INLINE void write_points(Points points, Index column, Index c, const Read& read) {
    Vec* out = points.column(column) + c;
    const Index pitch = points.point_pitch();
    transform_square<kIn, kPoints, kTransform>(read, [&](int /*y*/, int /*x*/, Vec value) {
      *out = value;
      out += pitch;
    });
  }

  template <int kOut, void (&kTransform)(const Vec (&)[kPoints], Vec (&)[kOut]), class Write>
  static HWY_INLINE void read_points(Points points, Index column, Index c, const Write& write) {
    const Vec* in = points.column(column) + c;
    const Index pitch = points.point_pitch();
    transform_square<kPoints, kOut, kTransform>([&](int y, int x) { return in[(y * kPoints + x) * pitch]; }, write);
  }

  HWY_NOINLINE HWY_FLATTEN void read_source(Place at, Scratch scratch, Index column) const {
    const auto tile = source_tile(wiring_.source, at, scratch.zeros);
    const Index ahead = kOutputs * wiring_.source.pitch();
    for (Index c = 0; c < scratch.in.channels; ++c) {
      write_points<kPoints, winograd::from_input>(scratch.in, column, c, [&](int y, int x) {
        if (x >= kPoints - kOutputs) prefetch(tile.at[y][x] + c, ahead);  // what is new in the next tile
        return tile.at[y][x][c];
      });
    }
  }

  HWY_NOINLINE HWY_FLATTEN void add_source_change(Place at, Scratch scratch, Index column) const {
    if (at.y == 0 && at.x == 0 && !wiring_.adds_to_source_gradient) clear_group(wiring_.source_gradient, at.group);
    const auto tile = source_tile(wiring_.source_gradient, at, scratch.waste);
    for (Index c = 0; c < scratch.in.channels; ++c) {
      read_points<kPoints, winograd::to_input>(scratch.in, column, c,
                                               [&](int y, int x, Vec value) { tile.at[y][x][c] += value; });
    }
  }

  HWY_NOINLINE HWY_FLATTEN void write_target(Place at, Scratch scratch, Index column) const {
    const Tile<kOutputs, kOutputs> tile(wiring_.target, at.group, at.y * kOutputs, at.x * kOutputs, scratch.waste);
    const bool adds = wiring_.adds_to_target;
    for (Index c = 0; c < scratch.out.channels; ++c) {
      read_points<kOutputs, winograd::to_output>(scratch.out, column, c, [&](int y, int x, Vec value) {
        tile.at[y][x][c] = adds ? tile.at[y][x][c] + value : value;
      });
    }
  }

  HWY_NOINLINE HWY_FLATTEN void read_change(Place at, Scratch scratch, Index column) const {
    const Tile<kOutputs, kOutputs> tile(wiring_.target_gradient, at.group, at.y * kOutputs, at.x * kOutputs,
                                        scratch.zeros);
    for (Index c = 0; c < scratch.out.channels; ++c) {
      write_points<kOutputs, winograd::from_output>(scratch.out, column, c,
                                                    [&](int y, int x) { return tile.at[y][x][c]; });
    }
  }

  /// The pools of one tile, with where their choices lie.
  struct PooledTile : Tile<kPools, kPools> {
    HWY_INLINE PooledTile(WinogradConvolution& owner, const Maps& maps, Place place, Vec* outside)
        : Tile(maps, place.group, place.y * kPools, place.x * kPools, outside) {
      for (int i = 0; i < kPools * kPools; ++i) {
        const Vec* pool = at[i / kPools][i % kPools];
        choices[i] = pool == outside ? owner.spare_choices_.data() : owner.choices_.at(pool - pixel(maps, 0));
      }
    }

    /// Calls `visit(pooled vector, its choices, the four vectors of the square that it pools)`.
    template <class Visit>
    HWY_INLINE void for_each_pool(Index c, Vec (&square)[kOutputs][kOutputs], const Visit& visit) const {
      EVOCONV_UNROLL
      for (Index i = 0; i < Index{kPools} * kPools; ++i) {
        const Index y = i / kPools * 2;
        const Index x = i % kPools * 2;
        visit(at[y / 2][x / 2][c], choices[i] + c * PoolChoices::kBytes, square[y][x], square[y][x + 1],
              square[y + 1][x], square[y + 1][x + 1]);
      }
    }

    std::uint8_t* choices[kPools * kPools];
  };

  HWY_NOINLINE HWY_FLATTEN void write_pooled(Place at, Scratch scratch, Index column) {
    const PooledTile tile(*this, wiring_.target, at, scratch.waste);
    const bool adds = wiring_.adds_to_target;
    for (Index c = 0; c < scratch.out.channels; ++c) {
      Vec square[kOutputs][kOutputs];
      read_points<kOutputs, winograd::to_output>(scratch.out, column, c,
                                                 [&](int y, int x, Vec value) { square[y][x] = value; });
      tile.for_each_pool(c, square, [&](Vec& out, std::uint8_t* choice, auto&... four) {
        const Vec best = PoolChoices::pool(four..., choice);
        out = adds ? out + best : best;
      });
    }
  }

  HWY_NOINLINE HWY_FLATTEN void read_pooled_change(Place at, Scratch scratch, Index column) {
    const PooledTile tile(*this, wiring_.target_gradient, at, scratch.zeros);
    for (Index c = 0; c < scratch.out.channels; ++c) {
      Vec square[kOutputs][kOutputs];
      tile.for_each_pool(c, square, [](Vec change, std::uint8_t* choice, auto&... four) {
        PoolChoices::unpool(change, choice, four...);
      });
      write_points<kOutputs, winograd::from_output>(scratch.out, column, c, [&](int y, int x) { return square[y][x]; });
    }
  }

  /// Lays the nine taps out as nine planes, so that a vector holds one tap of many filters.
  HWY_FLATTEN void transform_filters(const float* filters, bool transposed) {
    HWY_ALIGN float planes[kPlanes][FilterMatrices::kBlock];
    const auto read = [&](Index i, bool is_weight, Index output, Index input) {
      EVOCONV_UNROLL
      for (Index tap = 0; tap < kArea; ++tap)
        planes[tap][i] = is_weight ? filters[(output * inputs_ + input) * kArea + tap] : 0;
    };
    matrices_.set_weights(transposed, read, [&](const auto& store) {
      transform_planes<kTaps, kPoints, winograd::from_filter>(planes[0], FilterMatrices::kBlock);
      for (Index point = 0; point < kPlanes; ++point) store(point, planes[point]);
    });
  }

  HWY_FLATTEN void add_filter_gradient(float* gradient) const {
    const Index pitch = matrices_.gradient_pitch();
    transform_planes<kPoints, kTaps, winograd::to_filter>(matrices_.gradient(), pitch);
    for (Index output = 0; output < outputs_; ++output) {
      for (Index input = 0; input < inputs_; ++input, gradient += kArea) {
        const float* sums = matrices_.gradient() + matrices_.gradient_place(output, input);
        for (Index tap = 0; tap < kArea; ++tap) gradient[tap] += sums[tap * pitch];
      }
    }
  }

  template <int kIn, int kOut, void (&kTransform)(const Vec (&)[kIn], Vec (&)[kOut])>
  static HWY_INLINE void transform_planes(float* planes, Index plane_pitch) {
    const Index pitch = plane_pitch / kLanes;
    for (Vec* at = vectors(planes); at < vectors(planes) + pitch; ++at) {
      transform_square<kIn, kOut, kTransform>([&](int y, int x) { return at[(y * kIn + x) * pitch]; },
                                              [&](int y, int x, Vec value) { at[(y * kOut + x) * pitch] = value; });
    }
  }

  Wiring wiring_;
  Extent padding_;
  Index offset_;
  bool pools_;
  Index inputs_;
  Index outputs_;
  Extent tiles_;
  FilterMatrices matrices_;
  PoolChoices choices_;
  std::vector<std::uint8_t> spare_choices_;  ///< for pools past the edge
};

KernelPtr make_winograd(const KernelSpec& spec) { return std::make_unique<WinogradConvolution>(spec); }

}  // namespace
}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace evoconv::cpu {
EVOCONV_EXPORT_KERNEL(winograd)
}  // namespace evoconv::cpu
#endif
