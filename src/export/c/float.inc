typedef float value_t;
typedef float sum_t;
typedef float constant_t;
typedef float real_t;
static const constant_t one = 1;

static real_t scaled(real_t x, constant_t factor, int shift) {
  (void)shift;
  return x * factor;
}

static value_t stored(real_t x) { return x; }
