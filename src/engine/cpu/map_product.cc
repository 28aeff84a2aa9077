// Filters as large as their single map, as on EXACT's edges to the outputs. All of those from one map run together, as
// one matrix product over the flat map.
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/map_product.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

class MapProduct final : public Kernel {
 public:
  explicit MapProduct(const KernelSpec& spec)
      : wiring_(spec.wiring), size_(wiring_.source.shape.pixels()), most_groups_(spec.groups()) {
    edges_.push_back({spec.wiring, spec.filter_offset()});
    for (const KernelSpec& sibling : spec.siblings) edges_.push_back({sibling.wiring, sibling.filter_offset()});
    filters_.resize(edges_.size() * size_);
  }

  [[nodiscard]] Index scratch_size() const override { return count() * most_groups_; }

  void prepare(const Pass& pass) override {
    for (Index e = 0; e < count(); ++e) std::copy_n(pass.weights + edges_[e].offset, size_, &filters_[e * size_]);
  }

  void forward(const Pass& pass) override {
    const Columns products{vectors(pass.scratch), count()};
    multiply<Fp32>({filters_.data(), size_, count(), size_}, by_group(wiring_.source), operand(products), pass.groups,
                   false);
    for (Index e = 0; e < count(); ++e) {
      const Wiring& wiring = edges_[e].wiring;
      Vec* out = pixel(wiring.target, 0);
      for (Index g = 0; g < pass.groups; ++g)
        out[g] = products.column(g)[e] + (wiring.adds_to_target ? out[g] : zero());
    }
  }

  void backward(const Pass& pass) override {
    const Columns changes{vectors(pass.scratch), count()};
    for (Index e = 0; e < count(); ++e) {
      for (Index g = 0; g < pass.groups; ++g) changes.column(g)[e] = *pixel(edges_[e].wiring.target_gradient, g);
    }
    for_each_block<kGroups>(pass.groups, [&](auto groups, Index first) {
      add_gradient<groups>({changes.column(first), count()}, pixel(wiring_.source, first), pass.gradient);
    });
    if (wiring_.source_gradient.data == nullptr) return;
    multiply<Fp32>({filters_.data(), 1, size_, count(), size_}, operand(changes), by_group(wiring_.source_gradient),
                   pass.groups, edges_.back().wiring.adds_to_source_gradient);
  }

 private:
  static constexpr int kGroups = 4;

  struct Branch {
    Wiring wiring;
    Index offset;
  };

  [[nodiscard]] Index count() const { return std::ssize(edges_); }

  template <int kCount>
  void add_gradient(Columns changes, const Vec* in, float* gradient) const {
    const Index size = size_;
    for (Index first = 0; first < size; first += kLanes) {
      for (Index e = 0; e < count(); ++e) {
        Vec change[kCount];
        EVOCONV_UNROLL
        for (int g = 0; g < kCount; ++g) change[g] = changes.column(g)[e];
        const auto product = [&](Index i) {
          Vec sum = zero();
          EVOCONV_UNROLL
          for (int g = 0; g < kCount; ++g) sum = hn::MulAdd(change[g], in[g * size + i], sum);
          return sum;
        };
        float* own = gradient + edges_[e].offset;
        if (first + kLanes > size) {
          for (Index i = first; i < size; ++i) own[i] += sum_of_lanes(product(i));
          continue;
        }
        Vec sums[kLanes];
        EVOCONV_UNROLL
        for (int i = 0; i < kLanes; ++i) sums[i] = product(first + i);
        add_lane_sums<kLanes>(sums, own + first);
      }
    }
  }

  Wiring wiring_;
  Index size_;
  Index most_groups_;
  std::vector<Branch> edges_;
  std::vector<float> filters_;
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
