#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/filter_matrices.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/filter_matrices-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

constexpr int kBlockOutputs = kManyRegisters ? 6 : 4;
constexpr int kBlockInputs = kManyRegisters ? 4 : 3;

/// Whole vectors, and an odd number of them, which spreads the planes over the cache.
Index plane_pitch_for(Index floats) { return (divide_up<Index>(floats, kLanes) | 1) * kLanes; }

template <class Format, int kOutputs, int kInputs>
void add_block(Columns change, Columns in, Index columns, Vec* totals, bool adds) {
  Vec sums[kOutputs * kInputs];
  EVOCONV_UNROLL
  for (Vec& sum : sums) sum = zero();
  for (Index n = 0; n < columns; ++n) {
    Vec values[kInputs];
    EVOCONV_UNROLL
    for (int k = 0; k < kInputs; ++k) values[k] = in_register(in.column(n)[k]);
    EVOCONV_UNROLL
    for (int m = 0; m < kOutputs; ++m) {
      const Vec factor = in_register(change.column(n)[m]);
      EVOCONV_UNROLL
      for (int k = 0; k < kInputs; ++k) {
        sums[m * kInputs + k] = Format::multiply_add(factor, values[k], sums[m * kInputs + k]);
      }
    }
  }
  add_lane_sums<kOutputs * kInputs, Format::kTerms>(sums, floats(totals), adds);
}

}  // namespace

template <class Format>
PackedWeights<Format>::PackedWeights(Index planes, Index rows, Index depth, Index block_rows, const PlaceOf& place_of)
    : rows_(rows), depth_(depth) {
  constexpr Index kTerms = Format::kTerms;
  const auto size = round_up<Index>(rows * divide_up(depth, kTerms), kLanes);
  places_.assign(size * kTerms, kNowhere);
  for_each_range(rows, block_rows, [&](Range block) {
    for (Index k = 0; k < depth; ++k) {
      for (Index m = 0; m < block.count; ++m) {
        const Index at = block.first * divide_up(depth, kTerms) + k / kTerms * block.count + m;
        places_[(at / kLanes * kTerms + k % kTerms) * kLanes + at % kLanes] =
            static_cast<int>(place_of(block.first + m, k));
      }
    }
  });
  pitch_ = plane_pitch_for(size);
  values_ = allocate_floats(planes * pitch_);
}

template <class Format>
FilterSums<Format>::FilterSums(Index planes, Index outputs, Index inputs, const PlaceOf& place_of) {
  const auto pad_to = [&](std::size_t multiple) { places_.resize(round_up(places_.size(), multiple), kNowhere); };
  for_each_block<kBlockOutputs>(outputs, [&](auto rows, Index output) {
    for_each_block<kBlockInputs>(inputs, [&](auto columns, Index input) {
      blocks_.push_back({add_block<Format, rows, columns>, output, input, std::ssize(places_) * Format::kTerms});
      for (Index i = 0; i < rows * columns; ++i) {
        places_.push_back(static_cast<int>(place_of(output + i / columns, input + i % columns)));
      }
      pad_to(kLanes / Format::kTerms);
    });
  });
  pad_to(kLanes);
  pitch_ = plane_pitch_for(std::ssize(places_) * Format::kTerms);
  sums_ = allocate_floats(planes * pitch_);
}

template <class Format>
void FilterSums<Format>::add(Index plane, Columns change, Columns in, Index columns, bool adds) {
  float* sums = &sums_[plane * pitch_];
  for (const Block& block : blocks_) {
    block.add(change.from_row(block.output), in.from_row(block.input), columns, vectors(sums + block.offset), adds);
  }
}

template class PackedWeights<Fp32>;
template class FilterSums<Fp32>;
#if HWY_TARGET == HWY_AVX3
template class PackedWeights<Bf16>;
template class FilterSums<Bf16>;
#endif

}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
