// Products of weights and matrices of vectors. Highway includes this once for each SIMD target.
#if defined(EVOCONV_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EVOCONV_PRODUCTS_INL_H
#undef EVOCONV_PRODUCTS_INL_H
#else
#define EVOCONV_PRODUCTS_INL_H
#endif

#include "engine/cpu/formats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {

/// A matrix of vectors, with steps in floats. It need not be aligned.
struct Operand {
  float* first;
  Index row_step;
  Index column_step;

  [[nodiscard]] HWY_INLINE float* at(Index row, Index column) const {
    return first + row * row_step + column * column_step;
  }
};

HWY_INLINE Operand operand(Columns columns) { return {floats(columns.first), kLanes, columns.pitch * kLanes}; }

/// Each image group's maps as one column.
HWY_INLINE Operand by_group(const Maps& maps) { return {maps.data, kLanes, maps.group_size() * kLanes}; }

struct WeightMatrix {
  const float* first;
  Index pitch;  ///< from row to row
  Index rows;
  Index depth;     ///< in terms, of which a float may hold two
  Index step = 1;  ///< along a row
};

/// out[m][n] (+)= the sum over k of weights[m][k] * in[k][n], for one block in registers. `in` is packed.
template <class Format, int kRows, int kColumns>
HWY_INLINE void multiply_block(WeightMatrix weights, Operand in, Operand out, bool adds) {
  Vec sums[kRows][kColumns];
  EVOCONV_UNROLL
  for (int i = 0; i < kRows * kColumns; ++i) {
    sums[i / kColumns][i % kColumns] = adds ? hn::LoadU(kFloats, out.at(i / kColumns, i % kColumns)) : zero();
  }
  const float* column = weights.first;
  for (Index k = 0; k < weights.depth; k += Format::kTerms, column += weights.step, in.first += in.row_step) {
    Vec values[kColumns];
    EVOCONV_UNROLL
    for (int n = 0; n < kColumns; ++n) values[n] = in_register(hn::LoadU(kFloats, in.at(0, n)));
    EVOCONV_UNROLL
    for (int m = 0; m < kRows; ++m) {
      const Vec weight = splat(column[m * weights.pitch]);
      EVOCONV_UNROLL
      for (int n = 0; n < kColumns; ++n) sums[m][n] = Format::multiply_add(weight, values[n], sums[m][n]);
    }
  }
  EVOCONV_UNROLL
  for (int i = 0; i < kRows * kColumns; ++i) {
    hn::StoreU(sums[i / kColumns][i % kColumns], kFloats, out.at(i / kColumns, i % kColumns));
  }
}

/// The columns that `multiply` takes at a time.
constexpr int kProductColumns = kManyRegisters ? 4 : 3;

/// out (+)= weights * in. In bf16 both come packed, unless there are kProductColumns * depth vectors of `scratch` to
/// pack `in` into.
template <class Format>
void multiply(WeightMatrix weights, Operand in, Operand out, Index columns, bool adds, Vec* scratch = nullptr);

}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
