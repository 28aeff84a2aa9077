// The number formats of matrix products. Highway includes this once for each SIMD target.
#if defined(EVOCONV_FORMATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EVOCONV_FORMATS_INL_H
#undef EVOCONV_FORMATS_INL_H
#else
#define EVOCONV_FORMATS_INL_H
#endif

#include "engine/cpu/cpu.h"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {

struct Fp32 {
  /// Terms of a sum in one lane of an operand.
  static constexpr int kTerms = 1;

  static HWY_INLINE Vec interleave(Vec first, Vec /*second*/) { return first; }
  static HWY_INLINE Vec concatenate(Vec first, Vec /*second*/) { return first; }
  static HWY_INLINE Vec with_term(Vec /*terms*/, Index /*which*/, Vec term) { return term; }
  static HWY_INLINE Vec multiply_add(Vec a, Vec b, Vec sum) { return hn::MulAdd(a, b, sum); }
};

#if HWY_TARGET == HWY_AVX3
/// Operands are rounded as they are packed, and sums stay in fp32. Highway before 1.2 lacks these instructions, and
/// `has_bf16` guards their use.
struct Bf16 {
  static constexpr int kTerms = 2;

  /// Each lane holds both its terms, for sums within lanes.
  static HWY_INLINE Vec interleave(Vec first, Vec second) { return with_term(with_term(first, 0, first), 1, second); }

  /// Each term fills half of the vector, for sums across lanes.
  static HWY_INLINE Vec concatenate(Vec first, Vec second) {
    __m512 result;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(result) : "v"(first.raw), "v"(second.raw));
    return Vec{result};
  }

  /// Interleaves a term at a time. The first also takes the second's place, so that nothing stale is left there.
  static HWY_INLINE Vec with_term(Vec terms, Index which, Vec term) {
    const __m512i rounded = _mm512_add_epi32(_mm512_castps_si512(term.raw), _mm512_set1_epi32(0x8000));
    const __m512i upper_halves = _mm512_set4_epi32(0x0F0E0F0E, 0x0B0A0B0A, 0x07060706, 0x03020302);
    const __mmask64 bytes = which == 0 ? ~0ULL : 0xCCCCCCCCCCCCCCCC;
    return Vec{
        _mm512_castsi512_ps(_mm512_mask_shuffle_epi8(_mm512_castps_si512(terms.raw), bytes, rounded, upper_halves))};
  }

  static HWY_INLINE Vec multiply_add(Vec a, Vec b, Vec sum) {
    __m512 result = sum.raw;
    asm("vdpbf16ps %2, %1, %0" : "+v"(result) : "v"(a.raw), "v"(b.raw));
    return Vec{result};
  }
};
#else
using Bf16 = Fp32;
#endif

/// Makes a kernel in the format that the options ask for, if the processor has it.
template <template <class Format> class Convolution>
KernelPtr make_in_format(const KernelSpec& spec) {
  if (spec.options.precision == Precision::bf16 && has_bf16()) return std::make_unique<Convolution<Bf16>>(spec);
  return std::make_unique<Convolution<Fp32>>(spec);
}

}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
