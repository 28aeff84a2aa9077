// A filter and its gradient, in the order that products use. Highway includes this once for each SIMD target.
#if defined(EVOCONV_FILTER_MATRICES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EVOCONV_FILTER_MATRICES_INL_H
#undef EVOCONV_FILTER_MATRICES_INL_H
#else
#define EVOCONV_FILTER_MATRICES_INL_H
#endif

#include <functional>
#include <vector>

#include "engine/cpu/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {

/// Where the caller keeps the element at a row and column of a matrix.
using PlaceOf = std::function<Index(Index row, Index column)>;
/// The place of padding.
constexpr int kNowhere = -1;

/// Planes of weights, each a matrix stored as [block of rows][column][row]. `for_each_range` cuts the blocks, and bf16
/// interleaves neighbouring columns.
template <class Format>
class PackedWeights {
 public:
  PackedWeights(Index planes, Index rows, Index depth, Index block_rows, const PlaceOf& place_of);

  /// For each vector of a plane, calls `fill(places, store)`. That reads the weights at kTerms * kLanes places, and
  /// passes each plane's to `store(plane, first terms, second terms)`.
  template <class Fill>
  HWY_INLINE void set(const Fill& fill) {
    const Index pitch = pitch_ / kLanes;
    for (Index i = 0; i * kLanes * Format::kTerms < std::ssize(places_); ++i) {
      fill(&places_[i * kLanes * Format::kTerms],
           [out = vectors(values_.get()) + i, pitch](Index plane, Vec first, Vec second) {
             prefetch(out + plane * pitch, 2);
             out[plane * pitch] = Format::interleave(first, second);
           });
    }
  }

  [[nodiscard]] Index plane_pitch() const { return pitch_; }
  [[nodiscard]] Index depth() const { return depth_; }
  /// If the blocks are single rows.
  [[nodiscard]] WeightMatrix matrix(Index plane) const {
    return {at(plane, 0), divide_up<Index>(depth_, Format::kTerms), rows_, depth_};
  }
  [[nodiscard]] const float* at(Index plane, Index first_row) const {
    return &values_[plane * pitch_ + first_row * divide_up<Index>(depth_, Format::kTerms)];
  }

 private:
  Index rows_;
  Index depth_;
  Index pitch_;
  std::vector<int> places_;
  AlignedFloats values_;
};

/// Planes of sums for a filter's gradient, stored block by block as they leave the registers. Operands in bf16 are
/// concatenated, and the sums of their two terms stay apart.
template <class Format>
class FilterSums {
 public:
  FilterSums(Index planes, Index outputs, Index inputs, const PlaceOf& place_of);

  /// sums[m][k] (+)= the sum over the columns and lanes of change[m][n] * in[k][n].
  void add(Index plane, Columns change, Columns in, Index columns, bool adds);

  /// For each vector of sums, calls `take(places, read)`. `read(plane, term)` gives the sums for those kLanes places.
  template <class Take>
  HWY_INLINE void for_each_vector(const Take& take) const {
    const Index pitch = pitch_ / kLanes;
    for (Index i = 0; i * kLanes < std::ssize(places_); ++i) {
      take(&places_[i * kLanes],
           [in = vectors(sums_.get()) + i * Format::kTerms, pitch](Index plane, [[maybe_unused]] int term) {
             const Vec* sums = in + plane * pitch;
             if constexpr (Format::kTerms == 1) {
               return sums[0];
             } else {
               return term == 0 ? even_lanes(sums[1], sums[0]) : odd_lanes(sums[1], sums[0]);
             }
           });
    }
  }

 private:
  struct Block {
    void (*add)(Columns change, Columns in, Index columns, Vec* sums, bool adds);
    Index output;
    Index input;
    Index offset;  ///< in floats
  };

  Index pitch_ = 0;
  std::vector<Block> blocks_;
  std::vector<int> places_;
  AlignedFloats sums_;
};

}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
