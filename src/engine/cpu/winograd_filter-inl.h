// The filter of a Winograd convolution, as one matrix over the channels for each point.
// Highway includes this once for each SIMD target.
#if defined(EVOCONV_WINOGRAD_FILTER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EVOCONV_WINOGRAD_FILTER_INL_H
#undef EVOCONV_WINOGRAD_FILTER_INL_H
#else
#define EVOCONV_WINOGRAD_FILTER_INL_H
#endif

#include "engine/cpu/filter_matrices-inl.h"
#include "engine/cpu/winograd_transforms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE::winograd {

constexpr int kPlanes = kPoints * kPoints;

/// Tiles in the transformed domain, as [plane][column][channel]. A column is a tile of one image group.
struct Points {
  Points() = default;
  HWY_INLINE Points(Vec* start, Index channels, Index columns)
      : first(start), column_pitch(channels), plane_pitch((channels * columns) | 1) {}

  [[nodiscard]] HWY_INLINE Columns plane(Index index) const { return {first + index * plane_pitch, column_pitch}; }
  [[nodiscard]] HWY_INLINE Points from_column(Index index) const {
    Points rest = *this;
    rest.first += index * column_pitch;
    return rest;
  }

  Vec* first = nullptr;
  Index column_pitch = 0;
  Index plane_pitch = 0;
};

/// The results of a product lie as [column][channel][plane], with this many vectors for a channel.
constexpr Index kChannelPitch = kPlanes + 1;

/// A small filter takes few tiles and few channels at a time, so that the points stay in the nearest cache from one
/// transform to the next. A large one goes plane by plane, so that its weights are read less often.
template <class Format>
class Filter {
 public:
  /// Transposed, it carries the gradient back.
  Filter(Index outputs, Index inputs, bool is_transposed);

  void set(const float* filter);

  /// The most columns in a product.
  [[nodiscard]] Index width() const { return is_large_ ? kProductColumns : kSmallWidth; }
  /// Vectors of results for each column.
  [[nodiscard]] Index column_pitch() const { return (is_large_ ? blocks_[0].count : kSmallRows) * kChannelPitch; }
  [[nodiscard]] const std::vector<Range>& blocks() const { return blocks_; }
  /// One block of output channels, for all planes. In bf16, the channels of `in` are interleaved.
  void multiply(Range block, Points in, Index columns, Vec* out) const;

 private:
  static constexpr int kSmallWidth = 2;
  static constexpr int kSmallRows = kManyRegisters ? 12 : 6;

  template <int kRows, int kColumns>
  void multiply_small(Index first_row, Points in, Vec* out) const;

  bool is_large_;
  std::vector<Range> blocks_;
  PackedWeights<Format> weights_;
};

template <class Format>
class FilterGradient {
 public:
  FilterGradient(Index outputs, Index inputs);

  /// In bf16, neighbouring planes are concatenated.
  void add(Points change, Points in, Index columns, bool adds);
  void add_to(float* gradient) const;

 private:
  FilterSums<Format> sums_;
};

}  // namespace evoconv::cpu::HWY_NAMESPACE::winograd
HWY_AFTER_NAMESPACE();

#endif
