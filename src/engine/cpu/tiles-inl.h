// What the tiled convolutions share. Highway includes this once for each SIMD target.
#if defined(EVOCONV_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EVOCONV_TILES_INL_H
#undef EVOCONV_TILES_INL_H
#else
#define EVOCONV_TILES_INL_H
#endif

#include <vector>

#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {

/// Pointers to the pixels of a rectangle.
template <int kRows, int kColumns>
struct Tile {
  Vec* at[kRows][kColumns];
};

/// How many tiles of a size cover the maps.
inline Extent tiles_over(const Shape& shape, Extent size) {
  return {divide_up(shape.height, size.y), divide_up(shape.width, size.x)};
}

/// The tiles of some maps, as [image group][row][column]. Pixels outside the maps point to a spare one, which holds
/// zeros for reading or takes what is written, so that the loops over channels have no branches.
template <int kRows, int kColumns>
class Tiling {
 public:
  /// Maps without data have no tiles.
  Tiling(const Maps& maps, Index groups, Extent count, Extent step, Extent margin = {0, 0})
      : spare_(allocate_floats(maps.shape.channels * kLanes)),
        tiles_(maps.data != nullptr ? groups * count.area() : 0) {
    for (Index i = 0; i < std::ssize(tiles_); ++i) {
      const Index group = i / count.area();
      const Index top = i / count.x % count.y * step.y - margin.y;
      const Index left = i % count.x * step.x - margin.x;
      for (Index y = top; y < top + kRows; ++y) {
        for (Index x = left; x < left + kColumns; ++x) {
          const bool inside = y >= 0 && y < maps.shape.height && x >= 0 && x < maps.shape.width;
          tiles_[i].at[y - top][x - left] = inside ? pixel(maps, group, y, x) : vectors(spare_.get());
        }
      }
    }
  }

  HWY_INLINE const Tile<kRows, kColumns>& operator[](Index index) const { return tiles_[index]; }

 private:
  AlignedFloats spare_;
  std::vector<Tile<kRows, kColumns>> tiles_;
};

/// A 2x2 max pooling that remembers each lane's choice in two bits, so that the pooled values need not be stored.
class PoolChoices {
 public:
  explicit PoolChoices(Index pools) : bytes_(pools * kBytes + kMaskOverrun) {}

  [[nodiscard]] HWY_INLINE std::uint8_t* at(Index pool) { return &bytes_[pool * kBytes]; }

  /// Of equal values, the first wins.
  static HWY_INLINE Vec pool(Vec top_left, Vec top_right, Vec bottom_left, Vec bottom_right, std::uint8_t* choice) {
    const Vec top = hn::Max(top_left, top_right);
    const Vec bottom = hn::Max(bottom_left, bottom_right);
    const Vec best = hn::Max(top, bottom);
    const Mask lower = bottom > top;
    hn::StoreMaskBits(kFloats, lower, choice);
    hn::StoreMaskBits(kFloats, best > hn::IfThenElse(lower, bottom_left, top_left), choice + kBytes / 2);
    return best;
  }

  static HWY_INLINE void unpool(Vec change, const std::uint8_t* choice, Vec& top_left, Vec& top_right, Vec& bottom_left,
                                Vec& bottom_right) {
    const Mask lower = hn::LoadMaskBits(kFloats, choice);
    const Mask right = hn::LoadMaskBits(kFloats, choice + kBytes / 2);
    const Vec top = hn::IfThenZeroElse(lower, change);
    const Vec bottom = hn::IfThenElseZero(lower, change);
    top_left = hn::IfThenZeroElse(right, top);
    top_right = hn::IfThenElseZero(right, top);
    bottom_left = hn::IfThenZeroElse(right, bottom);
    bottom_right = hn::IfThenElseZero(right, bottom);
  }

  static constexpr Index kBytes = Index{2} * divide_up(kLanes, 8);

 private:
  /// Highway may read this far past a mask.
  static constexpr Index kMaskOverrun = 8;
  std::vector<std::uint8_t> bytes_;
};

/// Cuts `count` columns into even chunks of about `size`, each a multiple of `unit` except the last.
template <class Body>
HWY_INLINE void for_each_chunk(Index count, Index size, Index unit, const Body& body) {
  const Index step = round_up(divide_up(count, divide_up(count, size)), unit);
  for (Index first = 0; first < count; first += step) body(first, std::min(step, count - first));
}

}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
