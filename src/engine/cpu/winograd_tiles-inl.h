// Moves tiles between the maps and the transformed domain. Highway includes this once for each SIMD target.
#if defined(EVOCONV_WINOGRAD_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EVOCONV_WINOGRAD_TILES_INL_H
#undef EVOCONV_WINOGRAD_TILES_INL_H
#else
#define EVOCONV_WINOGRAD_TILES_INL_H
#endif

#include "engine/cpu/tiles-inl.h"
#include "engine/cpu/winograd_filter-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE::winograd {

constexpr int kPools = kOutputs / 2;

using WideTile = Tile<kPoints, kPoints>;
using Square = Vec[kOutputs][kOutputs];

/// Where a column's points go. A product with the filter sums over channels and the filter's gradient over lanes, so
/// bf16 packs them differently for each.
template <class Format, bool kForProduct, bool kForGradient>
struct PointWriter {
  Points product;
  Points gradient;

  template <int kIn, void (&kTransform)(const Vec (&)[kIn], Vec (&)[kPoints]), class Read>
  HWY_INLINE void write(Index channel, const Read& read) const {
    constexpr int kTerms = Format::kTerms;
    Vec* terms = product.first + channel / kTerms;
    Vec* halves = gradient.first + channel;
    Vec previous = zero();
    transform_square<kIn, kPoints, kTransform>(read, [&](int /*y*/, int x, Vec value) {
      if (kForProduct) {
        *terms = Format::with_term(*terms, channel % kTerms, value);
        terms = opaque(terms + product.plane_pitch);
      }
      if (x % kTerms == 0) previous = value;
      if (kForGradient && x % kTerms == kTerms - 1) {
        *halves = Format::concatenate(previous, value);
        halves = opaque(halves + gradient.plane_pitch);
      }
    });
  }
};

template <int kOut, void (&kTransform)(const Vec (&)[kPoints], Vec (&)[kOut]), class Write>
HWY_INLINE void read_points(const Vec* points, const Write& write) {
  transform_square<kPoints, kOut, kTransform>([&](int y, int x) { return points[y * kPoints + x]; }, write);
}

template <class Writer>
HWY_NOINLINE HWY_FLATTEN void read_source(const WideTile& tile, Index channels, Index ahead, Writer writer) {
  for (Index c = 0; c < channels; ++c) {
    writer.template write<kPoints, from_input>(c, [&](int y, int x) {
      if (x >= kPoints - kOutputs && y >= kPoints - kOutputs) prefetch(tile.at[y][x] + c, ahead);
      return tile.at[y][x][c];
    });
  }
}

inline HWY_FLATTEN void add_source_change(const WideTile& tile, Range channels, const Vec* points) {
  for (Index c = channels.first; c < channels.end(); ++c, points += kChannelPitch) {
    read_points<kPoints, to_input>(points, [&](int y, int x, Vec value) { tile.at[y][x][c] += value; });
  }
}

/// The target's tiles, as they are.
class PlainTarget {
 public:
  static constexpr int kSide = kOutputs;

  explicit PlainTarget(const KernelSpec& /*spec*/) {}

  static HWY_INLINE void write(const Tile<kSide, kSide>& tile, Index /*column*/, Index c, const Square& square,
                               bool adds) {
    EVOCONV_UNROLL
    for (int i = 0; i < kSide * kSide; ++i) {
      Vec& out = tile.at[i / kSide][i % kSide][c];
      out = adds ? out + square[i / kSide][i % kSide] : square[i / kSide][i % kSide];
    }
  }

  static HWY_INLINE void read(const Tile<kSide, kSide>& tile, Index /*column*/, Index c, Square& square) {
    EVOCONV_UNROLL
    for (int i = 0; i < kSide * kSide; ++i) square[i / kSide][i % kSide] = tile.at[i / kSide][i % kSide][c];
  }
};

/// The target's tiles, behind a 2x2 max pooling.
class PooledTarget {
 public:
  static constexpr int kSide = kPools;

  explicit PooledTarget(const KernelSpec& spec)
      : channels_(spec.node.shape.channels),
        choices_(spec.groups() * tiles_over(spec.node.shape, {kSide, kSide}).area() * channels_ * kSide * kSide) {}

  HWY_INLINE void write(const Tile<kSide, kSide>& tile, Index column, Index c, Square& square, bool adds) {
    for_each_pool(tile, column, c, square, [&](Vec& out, std::uint8_t* choice, auto&... four) {
      const Vec best = PoolChoices::pool(four..., choice);
      out = adds ? out + best : best;
    });
  }

  HWY_INLINE void read(const Tile<kSide, kSide>& tile, Index column, Index c, Square& square) {
    for_each_pool(tile, column, c, square, [](Vec change, std::uint8_t* choice, auto&... four) {
      PoolChoices::unpool(change, choice, four...);
    });
  }

 private:
  /// Calls `visit(pooled vector, its choices, the four vectors of the square that it pools)`.
  template <class Visit>
  HWY_INLINE void for_each_pool(const Tile<kSide, kSide>& tile, Index column, Index c, Square& square,
                                const Visit& visit) {
    std::uint8_t* choices = choices_.at((column * channels_ + c) * kSide * kSide);
    EVOCONV_UNROLL
    for (int i = 0; i < kSide * kSide; ++i) {
      const int y = i / kSide * 2;
      const int x = i % kSide * 2;
      visit(tile.at[y / 2][x / 2][c], choices + i * PoolChoices::kBytes, square[y][x], square[y][x + 1],
            square[y + 1][x], square[y + 1][x + 1]);
    }
  }

  Index channels_;
  PoolChoices choices_;
};

}  // namespace evoconv::cpu::HWY_NAMESPACE::winograd
HWY_AFTER_NAMESPACE();

#endif
