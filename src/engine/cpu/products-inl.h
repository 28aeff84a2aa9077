// The matrix products behind multi-channel convolutions. Highway includes this once for each SIMD target.
#if defined(EVOCONV_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EVOCONV_PRODUCTS_INL_H
#undef EVOCONV_PRODUCTS_INL_H
#else
#define EVOCONV_PRODUCTS_INL_H
#endif

#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {

/// A matrix of vectors whose columns are contiguous, as a pixel's channels are.
struct Columns {
  Vec* first;
  Index pitch;
};

/// A matrix of vectors, with steps in floats. It need not be aligned.
struct Operand {
  float* first;
  Index row_step;
  Index column_step;

  [[nodiscard]] HWY_INLINE float* at(Index row, Index column) const {
    return first + row * row_step + column * column_step;
  }
};

struct WeightMatrix {
  const float* first;
  Index pitch;  ///< from row to row
  Index rows;
  Index depth;
  Index step = 1;  ///< along a row
};

/// out (+)= weights * in, with the weights read where they lie.
void multiply_in_fp32(WeightMatrix weights, Operand in, Operand out, Index columns, bool adds);

/// A stack of weight matrices (planes) that multiply matrices of vectors, with the sums for their gradients. In bf16,
/// operands are rounded as they are packed and sums stay in fp32, so callers see fp32 alone.
class FilterMatrices {
 public:
  FilterMatrices(Index planes, Index outputs, Index inputs, const ExecutorOptions& options);

  /// The vectors of scratch memory that a product with this many columns needs.
  [[nodiscard]] Index scratch_size(Index columns) const;

  /// Takes in the weights, or their transposed copy, a block at a time. First `read(place in the block, whether it is
  /// a weight, output, input)` fills the caller's block, with zeros where there is no weight. Then `write(store)`
  /// passes each plane's block to `store(plane, block)`.
  template <class Read, class Write>
  HWY_INLINE void set_weights(bool transposed, const Read& read, const Write& write) {
    Stack& stack = transposed ? transposed_ : plain_;
    for (Index first = 0; first < stack.rows * stack.row_pitch; first += kBlock) {
      Index row = first / stack.row_pitch;
      Index k = first % stack.row_pitch;
      for (Index i = 0; i < kBlock; ++i) {
        read(i, row < stack.rows && k < stack.depth, transposed ? k : row, transposed ? row : k);
        if (++k < stack.row_pitch) continue;
        k = 0;
        ++row;
      }
      write([&](Index plane, const float* block) { store(stack, plane, first, block); });
    }
  }

  /// out (+)= weights * in
  void multiply(Index plane, Columns in, Columns out, Index columns, bool adds, Vec* scratch) const;
  /// in_change (+)= transposed weights * out_change
  void multiply_transposed(Index plane, Columns out_change, Columns in_change, Index columns, bool adds,
                           Vec* scratch) const;
  /// gradient += out_change * transposed in, summed over the lanes
  void add_gradient(Index plane, Columns out_change, Columns in, Index columns, Vec* scratch);

  void clear_gradient() { clear(vectors(gradient_.get()), planes_ * gradient_pitch() / kLanes); }
  [[nodiscard]] float* gradient() const { return gradient_.get(); }
  /// Floats from one plane of the gradient to the next: whole vectors, and one more to spread the planes over the
  /// cache.
  [[nodiscard]] Index gradient_pitch() const {
    return round_up(outputs_, kTileOutputs) * round_up(inputs_, kTile) + kLanes;
  }
  /// The gradient is stored tile by tile, as it leaves the registers.
  [[nodiscard]] Index gradient_place(Index output, Index input) const {
    return output / kTileOutputs * kTileOutputs * round_up(inputs_, kTile) + input / kTile * kTile * kTileOutputs +
           output % kTileOutputs * kTile + input % kTile;
  }

  static constexpr Index kBlock = 128;
  static constexpr Index kTile = 4;
  static constexpr Index kTileOutputs = kManyRegisters ? 4 : 2;

 private:
  struct Stack {
    Stack(Index count, Index row_count, Index depth_count, bool in_bf16);

    Index rows;
    Index depth;
    Index row_pitch;
    Index plane_pitch;
    AlignedFloats values;  ///< in bf16, two to a float
  };

  void store(Stack& stack, Index plane, Index first, const float* block) const;
  void multiply(const Stack& stack, Index plane, Columns in, Columns out, Index columns, bool adds, Vec* scratch) const;

  Index planes_;
  Index outputs_;
  Index inputs_;
  bool bf16_;
  Stack plain_;
  Stack transposed_;
  AlignedFloats gradient_;
};

}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
