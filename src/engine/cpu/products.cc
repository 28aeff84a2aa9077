#include "engine/cpu/cpu.h"
#include "engine/cpu/matrix_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/products.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

constexpr int kBlockRows = kManyRegisters ? 6 : 4;
constexpr int kBlockColumns = kManyRegisters ? 4 : 3;

struct Fp32 {
  static constexpr Index kTerms = 1;
  static HWY_INLINE Vec pack_anyhow(Vec first, Vec /*second*/) { return first; }
  static HWY_INLINE Vec multiply_add(Vec a, Vec b, Vec sum) { return hn::MulAdd(a, b, sum); }
};

#if HWY_TARGET == HWY_AVX3
/// A lane holds two terms of a sum. Highway before 1.2 lacks the instruction, and `has_bf16` guards its use.
struct Bf16 {
  static constexpr Index kTerms = 2;

  static HWY_INLINE Vec pack(Vec first, Vec second) {
    const hn::RebindToUnsigned<FloatTag> bits;
    const auto rounded = [&](Vec value) { return hn::BitCast(bits, value) + hn::Set(bits, 0x8000); };
    return hn::BitCast(kFloats,
                       hn::OrAnd(hn::ShiftRight<16>(rounded(first)), rounded(second), hn::Set(bits, 0xFFFF0000)));
  }

  /// Quicker, for sums over all lanes, where it does not matter which lane a term lands in.
  static HWY_INLINE Vec pack_anyhow(Vec first, Vec second) {
    __m512 result;
    asm("vcvtne2ps2bf16 %2, %1, %0" : "=v"(result) : "v"(first.raw), "v"(second.raw));
    return Vec{result};
  }

  static HWY_INLINE Vec multiply_add(Vec a, Vec b, Vec sum) {
    __m512 result = sum.raw;
    asm("vdpbf16ps %2, %1, %0" : "+v"(result) : "v"(a.raw), "v"(b.raw));
    return Vec{result};
  }
};

void pack_pairs(const float* values, Index count, float* pairs) {
  for (Index i = 0; i < count / (2 * kLanes); ++i) {
    const Vec low = hn::Load(kFloats, values + 2 * i * kLanes);
    const Vec high = hn::Load(kFloats, values + (2 * i + 1) * kLanes);
    vectors(pairs)[i] = Bf16::pack(hn::ConcatEven(kFloats, high, low), hn::ConcatOdd(kFloats, high, low));
  }
}
#else
using Bf16 = Fp32;
void pack_pairs(const float* /*values*/, Index /*count*/, float* /*pairs*/) {}
#endif

Operand operand(Columns columns) { return {floats(columns.first), kLanes, columns.pitch * kLanes}; }

/// out[m][n] (+)= the sum over k of weights[m][k] * in[k][n], for one block that fills the registers.
template <class Format, int kRows, int kColumns>
HWY_INLINE void multiply_block(const float* weights, Index pitch, Index step, Index depth, Operand in, Operand out,
                               bool adds) {
  Vec sums[kRows][kColumns];
  EVOCONV_UNROLL
  for (int i = 0; i < kRows * kColumns; ++i) {
    sums[i / kColumns][i % kColumns] = adds ? hn::LoadU(kFloats, out.at(i / kColumns, i % kColumns)) : zero();
  }
  for (Index k = 0; k < depth; ++k, weights += step) {
    Vec values[kColumns];
    EVOCONV_UNROLL
    for (int n = 0; n < kColumns; ++n) values[n] = in_register(hn::LoadU(kFloats, in.at(k, n)));
    EVOCONV_UNROLL
    for (int m = 0; m < kRows; ++m) {
      const Vec weight = splat(weights[m * pitch]);
      EVOCONV_UNROLL
      for (int n = 0; n < kColumns; ++n) sums[m][n] = Format::multiply_add(weight, values[n], sums[m][n]);
    }
  }
  EVOCONV_UNROLL
  for (int i = 0; i < kRows * kColumns; ++i) {
    hn::StoreU(sums[i / kColumns][i % kColumns], kFloats, out.at(i / kColumns, i % kColumns));
  }
}

template <class Format, int kColumns>
HWY_NOINLINE void multiply_columns(WeightMatrix weights, Operand in, Operand out, bool adds, Vec* scratch) {
  if constexpr (Format::kTerms == 2) {
    for (Index k = 0; k < weights.depth; k += 2) {
      EVOCONV_UNROLL
      for (int n = 0; n < kColumns; ++n) {
        const Vec second = k + 1 < weights.depth ? hn::LoadU(kFloats, in.at(k + 1, n)) : zero();
        scratch[k / 2 * kColumns + n] = Format::pack(hn::LoadU(kFloats, in.at(k, n)), second);
      }
    }
    in = {floats(scratch), Index{kColumns} * kLanes, kLanes};
  }
  const Index depth = divide_up(weights.depth, Format::kTerms);
  for_each_block<kBlockRows>(weights.rows, [&](auto rows, Index row) HWY_FLATTEN {
    multiply_block<Format, rows, kColumns>(weights.first + row * weights.pitch, weights.pitch, weights.step, depth, in,
                                           {out.at(row, 0), out.row_step, out.column_step}, adds);
  });
}

template <class Format>
void multiply_matrices(WeightMatrix weights, Operand in, Operand out, Index columns, bool adds, Vec* scratch) {
  for_each_block<kBlockColumns>(columns, [&](auto size, Index column) {
    multiply_columns<Format, size>(weights, {in.at(0, column), in.row_step, in.column_step},
                                   {out.at(0, column), out.row_step, out.column_step}, adds, scratch);
  });
}

/// Copies kRows rows to [column][row], with pairs of columns packed in bf16. The last row stands in for missing ones.
template <class Format, int kRows>
HWY_INLINE void pack_rows(Columns from, Index first, Index rows, Index columns, Vec* packed) {
  for (Index n = 0; n < columns; n += Format::kTerms, packed += kRows) {
    const Vec* column = from.first + n * from.pitch;
    const bool has_second = Format::kTerms == 2 && n + 1 < columns;
    EVOCONV_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const Index row = std::min(first + i, rows - 1);
      packed[i] = Format::pack_anyhow(column[row], has_second ? column[from.pitch + row] : zero());
    }
  }
}

/// gradient[m][k] += the sum over columns and lanes of change[m][n] * in[k][n].
template <class Format>
void add_outer_products(Columns change, Index outputs, Columns in, Index inputs, Index columns, float* gradient,
                        Vec* scratch) {
  constexpr int kRows = FilterMatrices::kTileOutputs;
  constexpr int kTile = FilterMatrices::kTile;
  const Index depth = divide_up(columns, Format::kTerms);
  Vec* packed_in = scratch + kRows * depth;
  for (Index k = 0; k < inputs; k += kTile) pack_rows<Format, kTile>(in, k, inputs, columns, packed_in + k * depth);
  for (Index m = 0; m < outputs; m += kRows) {
    pack_rows<Format, kRows>(change, m, outputs, columns, scratch);
    for (Index k = 0; k < inputs; k += kTile, gradient += Index{kRows} * kTile) {
      Vec sums[kRows * kTile];
      EVOCONV_UNROLL
      for (Vec& sum : sums) sum = zero();
      const Vec* tile = packed_in + k * depth;
      for (Index n = 0; n < depth; ++n) {
        Vec values[kTile];
        EVOCONV_UNROLL
        for (int j = 0; j < kTile; ++j) values[j] = in_register(tile[n * kTile + j]);
        EVOCONV_UNROLL
        for (int i = 0; i < kRows; ++i) {
          const Vec factor = in_register(scratch[n * kRows + i]);
          EVOCONV_UNROLL
          for (int j = 0; j < kTile; ++j)
            sums[i * kTile + j] = Format::multiply_add(factor, values[j], sums[i * kTile + j]);
        }
      }
      add_lane_sums<kRows * kTile>(sums, gradient);
    }
  }
}

// NOLINTNEXTLINE(readability-non-const-parameter): `product` is written through the operand
void plain_product(const float* left, int left_pitch, const float* right, float* product, int rows, int depth,
                   int columns) {
  multiply_matrices<Fp32>({left, left_pitch, rows, depth}, {const_cast<float*>(right), columns, kLanes},
                          {product, columns, kLanes}, columns / kLanes, false, nullptr);
}

}  // namespace

void multiply_in_fp32(WeightMatrix weights, Operand in, Operand out, Index columns, bool adds) {
  multiply_matrices<Fp32>(weights, in, out, columns, adds, nullptr);
}

FilterMatrices::Stack::Stack(Index count, Index row_count, Index depth_count, bool in_bf16)
    : rows(row_count),
      depth(depth_count),
      row_pitch(round_up<Index>(depth, 2)),
      plane_pitch(round_up(rows * row_pitch, kBlock) + Index{2} * kLanes),
      values(allocate_floats(count * plane_pitch / (in_bf16 ? 2 : 1))) {}

FilterMatrices::FilterMatrices(Index planes, Index outputs, Index inputs, const ExecutorOptions& options)
    : planes_(planes),
      outputs_(outputs),
      inputs_(inputs),
      bf16_(options.precision == Precision::bf16 && has_bf16()),
      plain_(planes, outputs, inputs, bf16_),
      transposed_(options.training ? planes : 0, inputs, outputs, bf16_),
      gradient_(allocate_floats(options.training ? planes * gradient_pitch() : 0)) {}

Index FilterMatrices::scratch_size(Index columns) const {
  return std::max(kBlockColumns * std::max(outputs_, inputs_), (kTileOutputs + round_up(inputs_, kTile)) * columns);
}

void FilterMatrices::store(Stack& stack, Index plane, Index first, const float* block) const {
  const Index start = plane * stack.plane_pitch + first;
  if (bf16_) {
    pack_pairs(block, kBlock, &stack.values[start / 2]);
  } else {
    std::copy_n(block, kBlock, &stack.values[start]);
  }
}

void FilterMatrices::multiply(const Stack& stack, Index plane, Columns in, Columns out, Index columns, bool adds,
                              Vec* scratch) const {
  const Index start = plane * stack.plane_pitch;
  if (bf16_) {
    multiply_matrices<Bf16>({&stack.values[start / 2], stack.row_pitch / 2, stack.rows, stack.depth}, operand(in),
                            operand(out), columns, adds, scratch);
  } else {
    multiply_matrices<Fp32>({&stack.values[start], stack.row_pitch, stack.rows, stack.depth}, operand(in), operand(out),
                            columns, adds, scratch);
  }
}

void FilterMatrices::multiply(Index plane, Columns in, Columns out, Index columns, bool adds, Vec* scratch) const {
  multiply(plain_, plane, in, out, columns, adds, scratch);
}

void FilterMatrices::multiply_transposed(Index plane, Columns out_change, Columns in_change, Index columns, bool adds,
                                         Vec* scratch) const {
  multiply(transposed_, plane, out_change, in_change, columns, adds, scratch);
}

void FilterMatrices::add_gradient(Index plane, Columns out_change, Columns in, Index columns, Vec* scratch) {
  // NOLINTNEXTLINE(misc-redundant-expression): the two are one on targets without bf16
  const auto add = bf16_ ? add_outer_products<Bf16> : add_outer_products<Fp32>;
  add(out_change, outputs_, in, inputs_, columns, &gradient_[plane * gradient_pitch()], scratch);
}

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
