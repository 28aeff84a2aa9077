// A filter as large as its single map, as on each of EXACT's edges to an output: a dot product over the flat map.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/map_product.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

class MapProduct final : public Kernel {
 public:
  explicit MapProduct(const KernelSpec& spec)
      : wiring_(spec.wiring), offset_(spec.filter_offset()), size_(wiring_.source.shape.pixels()) {}

  void forward(const Pass& pass) override {
    const float* filter = pass.weights + offset_;
    for_each_block<kGroups>(pass.groups, [&](auto groups, Index first) { multiply<groups>(filter, first); });
  }

  void backward(const Pass& pass) override {
    for_each_block<kGroups>(pass.groups, [&](auto groups, Index first) { differentiate<groups>(pass, first); });
  }

 private:
  static constexpr int kGroups = 4;

  template <int kCount>
  void multiply(const float* filter, Index first) const {
    const Index size = size_;
    const Vec* in = pixel(wiring_.source, first);
    Vec* out = pixel(wiring_.target, first);
    Vec sums[2][kCount];
    EVOCONV_UNROLL
    for (int g = 0; g < kCount; ++g) sums[0][g] = sums[1][g] = zero();
    const auto add_pixel = [&](Vec(&chain)[kCount], Index i) {
      EVOCONV_UNROLL
      for (int g = 0; g < kCount; ++g) chain[g] = hn::MulAdd(splat(filter[i]), in[g * size + i], chain[g]);
    };
    for (Index i = 0; i + 1 < size; i += 2) {
      add_pixel(sums[0], i);
      add_pixel(sums[1], i + 1);
    }
    if (size % 2 != 0) add_pixel(sums[0], size - 1);
    EVOCONV_UNROLL
    for (int g = 0; g < kCount; ++g) out[g] = sums[0][g] + sums[1][g] + (wiring_.adds_to_target ? out[g] : zero());
  }

  template <int kCount>
  void differentiate(const Pass& pass, Index first) const {
    const Index size = size_;
    const Vec* in = pixel(wiring_.source, first);
    Vec change[kCount];
    EVOCONV_UNROLL
    for (int g = 0; g < kCount; ++g) change[g] = *pixel(wiring_.target_gradient, first + g);
    const auto product = [&](Index i) {
      Vec sum = zero();
      EVOCONV_UNROLL
      for (int g = 0; g < kCount; ++g) sum = hn::MulAdd(change[g], in[g * size + i], sum);
      return sum;
    };
    float* gradient = pass.gradient + offset_;
    Index done = 0;
    for (; done + kLanes <= size; done += kLanes) {
      Vec sums[kLanes];
      EVOCONV_UNROLL
      for (int i = 0; i < kLanes; ++i) sums[i] = product(done + i);
      add_lane_sums<kLanes>(sums, gradient + done);
    }
    for (; done < size; ++done) gradient[done] += sum_of_lanes(product(done));

    if (wiring_.source_gradient.data == nullptr) return;
    const float* filter = pass.weights + offset_;
    const bool adds = wiring_.adds_to_source_gradient;
    Vec* out = pixel(wiring_.source_gradient, first);
    for (Index i = 0; i < size; ++i) {
      const Vec tap = splat(filter[i]);
      EVOCONV_UNROLL
      for (int g = 0; g < kCount; ++g)
        out[g * size + i] = hn::MulAdd(tap, change[g], adds ? out[g * size + i] : zero());
    }
  }

  Wiring wiring_;
  Index offset_;
  Index size_;
};

KernelPtr make_map_product(const KernelSpec& spec) { return std::make_unique<MapProduct>(spec); }

}  // namespace
}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace evoconv::cpu {
EVOCONV_EXPORT_KERNEL(map_product)
}  // namespace evoconv::cpu
#endif
