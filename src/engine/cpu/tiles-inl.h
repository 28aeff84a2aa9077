// What the tiled convolutions share. Highway includes this once for each SIMD target.
#if defined(EVOCONV_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EVOCONV_TILES_INL_H
#undef EVOCONV_TILES_INL_H
#else
#define EVOCONV_TILES_INL_H
#endif

#include <cstring>
#include <vector>

#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {

/// Pointers to the pixels of a rectangle. Those outside the maps point to `outside`, which holds zeros for reading or
/// takes what is written, so that the loops over channels have no branches.
template <int kRows, int kColumns>
struct Tile {
  HWY_INLINE Tile(const Maps& maps, Index group, Index top, Index left, Vec* outside) {
    for (Index y = 0; y < kRows; ++y) {
      const bool is_row = top + y >= 0 && top + y < maps.shape.height;
      for (Index x = 0; x < kColumns; ++x) {
        const bool inside = is_row && left + x >= 0 && left + x < maps.shape.width;
        at[y][x] = inside ? pixel(maps, group, top + y, left + x) : outside;
      }
    }
  }

  Vec* at[kRows][kColumns];
};

/// A 2x2 max pooling that remembers each lane's choice in two bits, so that the pooled values need not be stored.
class PoolChoices {
 public:
  /// Room for each vector of the pooled maps, if the kernel pools.
  explicit PoolChoices(const KernelSpec& spec)
      : bytes_(spec.pools ? (spec.wiring.target.group_size() * divide_up(spec.options.capacity, kLanes) + 1) * kBytes +
                                kMaskOverrun
                          : 0) {}

  /// Where the choices of the vector at an offset into the pooled maps lie. The maps' end has a spare one.
  [[nodiscard]] HWY_INLINE std::uint8_t* at(Index offset) { return &bytes_[offset * kBytes]; }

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
