// Prints the GFLOP/s of one core that does nothing but fp32 multiply-adds, on the SIMD target that the engine picks.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peak.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

/// More independent sums than any core has multiply-adds in flight, and few enough for the registers.
constexpr int kChains = kManyRegisters ? 24 : 12;

/// Returns the operations done. The sums start from `*value` and end there, so that the compiler must work them out.
double multiply_and_add(int rounds, volatile float* value) {
  const Vec factor = splat(*value);
  Vec sums[kChains];
  EVOCONV_UNROLL
  for (Vec& sum : sums) sum = splat(*value);
  for (int round = 0; round < rounds; ++round) {
    EVOCONV_UNROLL
    for (Vec& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  Vec total = zero();
  EVOCONV_UNROLL
  for (const Vec& sum : sums) total += sum;
  *value = sum_of_lanes(total);
  return 2.0 * kLanes * kChains * rounds;
}

}  // namespace
}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace evoconv::cpu {
namespace {

HWY_EXPORT(multiply_and_add);

/// The best of many short bursts, since whatever else uses the core can only slow them.
double peak_gflops() {
  using Clock = std::chrono::steady_clock;
  constexpr int kBursts = 200;
  constexpr int kRounds = 500'000;
  double best = 0;
  for (int burst = 0; burst < kBursts; ++burst) {
    volatile float value = 0.5F;
    const Clock::time_point start = Clock::now();
    const double operations = HWY_DYNAMIC_DISPATCH(multiply_and_add)(kRounds, &value);
    best = std::max(best, operations / std::chrono::duration<double, std::nano>(Clock::now() - start).count());
  }
  return best;
}

}  // namespace
}  // namespace evoconv::cpu

int main() { fmt::print("{:.1f}\n", evoconv::cpu::peak_gflops()); }  // NOLINT(bugprone-exception-escape)
#endif
