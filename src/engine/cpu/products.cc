#include "engine/cpu/matrix_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/products.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

constexpr int kProductRows = kManyRegisters ? 6 : 4;

template <class Format, int kColumns>
HWY_NOINLINE void multiply_columns(WeightMatrix weights, Operand in, Operand out, bool adds, Vec* scratch) {
  if (Format::kTerms == 2 && scratch != nullptr) {
    for (Index k = 0; k < weights.depth; k += 2) {
      const Index second = std::min(k + 1, weights.depth - 1);  // a term too many meets a weight of zero
      EVOCONV_UNROLL
      for (int n = 0; n < kColumns; ++n) {
        scratch[k / 2 * kColumns + n] =
            Format::interleave(hn::LoadU(kFloats, in.at(k, n)), hn::LoadU(kFloats, in.at(second, n)));
      }
    }
    in = {floats(scratch), Index{kColumns} * kLanes, kLanes};
  }
  for_each_block<kProductRows>(weights.rows, [&](auto rows, Index row) HWY_FLATTEN {
    multiply_block<Format, rows, kColumns>(
        {weights.first + row * weights.pitch, weights.pitch, rows, weights.depth, weights.step}, in,
        {out.at(row, 0), out.row_step, out.column_step}, adds);
  });
}

// NOLINTNEXTLINE(readability-non-const-parameter): `product` is written through the operand
void plain_product(const float* left, int left_pitch, const float* right, float* product, int rows, int depth,
                   int columns) {
  multiply<Fp32>({left, left_pitch, rows, depth}, {const_cast<float*>(right), columns, kLanes},
                 {product, columns, kLanes}, columns / kLanes, false);
}

}  // namespace

template <class Format>
void multiply(WeightMatrix weights, Operand in, Operand out, Index columns, bool adds, Vec* scratch) {
  for_each_block<kProductColumns>(columns, [&](auto size, Index column) {
    multiply_columns<Format, size>(weights, {in.at(0, column), in.row_step, in.column_step},
                                   {out.at(0, column), out.row_step, out.column_step}, adds, scratch);
  });
}

template void multiply<Fp32>(WeightMatrix, Operand, Operand, Index, bool, Vec*);
#if HWY_TARGET == HWY_AVX3
template void multiply<Bf16>(WeightMatrix, Operand, Operand, Index, bool, Vec*);
#endif

}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace evoconv::cpu {
HWY_EXPORT(plain_product);
void matrix_product(const float* left, int left_pitch, const float* right, float* product, int rows, int depth,
                    int columns) {
  HWY_DYNAMIC_DISPATCH(plain_product)(left, left_pitch, right, product, rows, depth, columns);
}
}  // namespace evoconv::cpu
#endif
