// The transforms of Winograd's F(4, 3): four outputs of a three-tap filter from six products (Lavin and Gray 2016).
// Highway includes this once for each SIMD target.
//
// The polynomials are sampled at 0, a, -a, b, -b and infinity. With b = 1 / a, and both near one, the transforms
// magnify rounding errors less than with the usual 1 and 2, which is what lets the products run in bf16.
#if defined(EVOCONV_WINOGRAD_TRANSFORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EVOCONV_WINOGRAD_TRANSFORMS_INL_H
#undef EVOCONV_WINOGRAD_TRANSFORMS_INL_H
#else
#define EVOCONV_WINOGRAD_TRANSFORMS_INL_H
#endif

#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE::winograd {

constexpr int kTaps = 3;
constexpr int kOutputs = 4;
constexpr int kPoints = 6;

constexpr float kA = 2.0F / 3;
constexpr float kB = 1 / kA;
constexpr float kAA = kA * kA;
constexpr float kBB = kB * kB;
/// The Lagrange denominators of the points a and b.
constexpr float kScaleA = 1 / (2 * kAA * (kAA - kBB));
constexpr float kScaleB = 1 / (2 * kBB * (kBB - kAA));

HWY_INLINE Vec plus(Vec sum, float factor, Vec term) { return hn::MulAdd(splat(factor), term, sum); }
HWY_INLINE Vec minus(Vec sum, float factor, Vec term) { return hn::NegMulAdd(splat(factor), term, sum); }

HWY_INLINE void from_input(const Vec (&d)[kPoints], Vec (&v)[kPoints]) {
  const Vec even_a = minus(d[4], kBB, d[2]);
  const Vec odd_a = minus(d[3], kBB, d[1]);
  const Vec even_b = minus(d[4], kAA, d[2]);
  const Vec odd_b = minus(d[3], kAA, d[1]);
  v[0] = minus(d[0] + d[4], kAA + kBB, d[2]);
  v[1] = plus(even_a, kA, odd_a);
  v[2] = minus(even_a, kA, odd_a);
  v[3] = plus(even_b, kB, odd_b);
  v[4] = minus(even_b, kB, odd_b);
  v[5] = minus(d[1] + d[5], kAA + kBB, d[3]);
}

/// The transpose of `from_input`.
HWY_INLINE void to_input(const Vec (&v)[kPoints], Vec (&d)[kPoints]) {
  const Vec even_a = v[1] + v[2];
  const Vec odd_a = v[1] - v[2];
  const Vec even_b = v[3] + v[4];
  const Vec odd_b = v[3] - v[4];
  d[0] = v[0];
  d[1] = minus(minus(v[5], kB, odd_a), kA, odd_b);
  d[2] = minus(minus(splat(-kAA - kBB) * v[0], kBB, even_a), kAA, even_b);
  d[3] = plus(plus(splat(-kAA - kBB) * v[5], kA, odd_a), kB, odd_b);
  d[4] = v[0] + even_a + even_b;
  d[5] = v[5];
}

HWY_INLINE void to_output(const Vec (&m)[kPoints], Vec (&y)[kOutputs]) {
  const Vec even_a = m[1] + m[2];
  const Vec odd_a = m[1] - m[2];
  const Vec even_b = m[3] + m[4];
  const Vec odd_b = m[3] - m[4];
  y[0] = m[0] + even_a + even_b;
  y[1] = plus(splat(kA) * odd_a, kB, odd_b);
  y[2] = plus(splat(kAA) * even_a, kBB, even_b);
  y[3] = plus(plus(m[5], kAA * kA, odd_a), kBB * kB, odd_b);
}

/// The transpose of `to_output`.
HWY_INLINE void from_output(const Vec (&y)[kOutputs], Vec (&m)[kPoints]) {
  const Vec even_a = plus(y[0], kAA, y[2]);
  const Vec odd_a = plus(y[1], kAA, y[3]);
  const Vec even_b = plus(y[0], kBB, y[2]);
  const Vec odd_b = plus(y[1], kBB, y[3]);
  m[0] = y[0];
  m[1] = plus(even_a, kA, odd_a);
  m[2] = minus(even_a, kA, odd_a);
  m[3] = plus(even_b, kB, odd_b);
  m[4] = minus(even_b, kB, odd_b);
  m[5] = y[3];
}

HWY_INLINE void from_filter(const Vec (&g)[kTaps], Vec (&u)[kPoints]) {
  const Vec even_a = splat(kScaleA) * plus(g[0], kAA, g[2]);
  const Vec even_b = splat(kScaleB) * plus(g[0], kBB, g[2]);
  u[0] = g[0];
  u[1] = plus(even_a, kScaleA * kA, g[1]);
  u[2] = minus(even_a, kScaleA * kA, g[1]);
  u[3] = plus(even_b, kScaleB * kB, g[1]);
  u[4] = minus(even_b, kScaleB * kB, g[1]);
  u[5] = g[2];
}

/// The transpose of `from_filter`.
HWY_INLINE void to_filter(const Vec (&u)[kPoints], Vec (&g)[kTaps]) {
  const Vec even_a = splat(kScaleA) * (u[1] + u[2]);
  const Vec even_b = splat(kScaleB) * (u[3] + u[4]);
  g[0] = u[0] + even_a + even_b;
  g[1] = plus(splat(kScaleA * kA) * (u[1] - u[2]), kScaleB * kB, u[3] - u[4]);
  g[2] = plus(plus(u[5], kAA, even_a), kBB, even_b);
}

/// Applies a transform to the columns of `read(y, x)` and then to the rows. Calls `write(y, row)` for each row, in
/// order, once all is read.
template <int kIn, int kOut, void (&kTransform)(const Vec (&)[kIn], Vec (&)[kOut]), class Read, class Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  Vec half[kOut][kIn];
  EVOCONV_UNROLL
  for (int x = 0; x < kIn; ++x) {
    Vec in[kIn];
    Vec out[kOut];
    EVOCONV_UNROLL
    for (int y = 0; y < kIn; ++y) in[y] = read(y, x);
    kTransform(in, out);
    EVOCONV_UNROLL
    for (int y = 0; y < kOut; ++y) half[y][x] = out[y];
  }
  EVOCONV_UNROLL
  for (int y = 0; y < kOut; ++y) {
    Vec out[kOut];
    kTransform(half[y], out);
    EVOCONV_UNROLL
    for (int x = 0; x < kOut; ++x) write(y, x, out[x]);
  }
}

}  // namespace evoconv::cpu::HWY_NAMESPACE::winograd
HWY_AFTER_NAMESPACE();

#endif
