/* Maps and weights are bytes. Sums are scaled into fixed point, in which 1 is 65536. */
/* NOLINTBEGIN(modernize-use-using) */
typedef int8_t value_t;
typedef int32_t sum_t;
typedef int32_t constant_t;
typedef int64_t real_t;
/* NOLINTEND(modernize-use-using) */
static const constant_t one = 65536;

static real_t scaled(real_t x, constant_t factor, int shift) {
  return (x * factor + ((real_t)1 << shift >> 1)) >> shift;
}

static value_t stored(real_t x) {
  const real_t whole = (x + one / 2) >> 16;
  return (value_t)(whole < -128 ? -128 : whole > 127 ? 127 : whole);
}
