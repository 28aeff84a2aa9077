// The patches under a filter, as the columns of a matrix. Highway includes this once for each SIMD target.
#if defined(EVOCONV_PATCHES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EVOCONV_PATCHES_INL_H
#undef EVOCONV_PATCHES_INL_H
#else
#define EVOCONV_PATCHES_INL_H
#endif

#include <vector>

#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {

/// A column is one output position of one image group. A patch is [channel group][tap][channel].
class Patches {
 public:
  explicit Patches(const KernelSpec& spec) : wiring_(spec.wiring), conv_(spec.convolution()), pools_(spec.pools) {
    const Index channels = wiring_.source.shape.channels / conv_.groups;
    const Maps& source = wiring_.source;
    for (int group = 0; group < conv_.groups; ++group) {
      for (int tap = 0; tap < conv_.kernel.area(); ++tap) {
        const Extent at{tap / conv_.kernel.x, tap % conv_.kernel.x};
        for (Index c = group * channels; c < (group + 1) * channels; ++c) {
          taps_.push_back(at);
          offsets_.push_back((Index{at.y} * source.shape.width + at.x) * source.pitch() + c);
        }
      }
    }
  }

  [[nodiscard]] Index pitch() const { return std::ssize(offsets_) | 1; }

  HWY_NOINLINE void read(Index first, Index count, Columns patches) const {
    const Vec* in = pixel(wiring_.source, 0);
    for_each_element(
        first, count, patches, [in](Vec& element, Index at) { element = in[at]; },
        [](Vec& element) { element = zero(); });
  }

  /// Adds the patches' changes to the source's gradient.
  HWY_NOINLINE void add_back(Index first, Index count, Columns patches) const {
    Vec* out = pixel(wiring_.source_gradient, 0);
    for_each_element(
        first, count, patches, [out](Vec& element, Index at) { out[at] += element; }, [](Vec& /*element*/) {});
  }

 private:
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

  Wiring wiring_;
  Convolution conv_;
  bool pools_;
  std::vector<Extent> taps_;    ///< of each patch element
  std::vector<Index> offsets_;  ///< of each patch element from the patch's corner
};

}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
