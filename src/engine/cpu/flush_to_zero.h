#pragma once

#if defined(__SSE__)
#include <xmmintrin.h>
#endif

namespace evoconv::cpu {

/// Treats subnormal numbers as zero on this thread while it lives. Velocities of dead units decay into that range,
/// where x86 processors are many times slower; Arm ones are not.
class FlushToZero {
 public:
  FlushToZero(const FlushToZero&) = delete;
  FlushToZero& operator=(const FlushToZero&) = delete;

#if defined(__SSE__)
  FlushToZero() { _mm_setcsr(saved_ | kFlushResults | kFlushInputs); }
  ~FlushToZero() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushResults = 0x8000;
  static constexpr unsigned kFlushInputs = 0x40;
  unsigned saved_ = _mm_getcsr();
#else
  FlushToZero() {}
#endif
};

}  // namespace evoconv::cpu
