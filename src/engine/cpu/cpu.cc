#include "engine/cpu/cpu.h"

#include <fmt/core.h>
#include <hwy/targets.h>

#include <algorithm>
#include <ranges>

#include "base/arithmetic.h"
#include "engine/cpu/flush_to_zero.h"
#include "engine/cpu/plan.h"

namespace evoconv::cpu {
namespace {

std::int64_t chosen_target() { return hwy::SupportedAndGeneratedTargets().front(); }

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const Graph& graph, const ExecutorOptions& options)
      : plan_(compile_plan(graph, options)), classes_(graph.classes()) {
    pass_.scratch = plan_.scratch.get();
  }

  void set_weights(std::span<const float> weights) override {
    const FlushToZero flush;
    pass_.weights = weights.data();
    for (const KernelPtr& kernel : plan_.kernels) kernel->prepare(pass_);
  }

  void forward(const Batch& batch, std::span<float> logits) override {
    const FlushToZero flush;
    pass_.batch = batch;
    pass_.images = count_of(batch.indices);
    pass_.groups = divide_up(pass_.images, lanes_);
    for (const KernelPtr& kernel : plan_.kernels) kernel->forward(pass_);
    for_each_logit(&Plan::Output::value, [&](float lane, std::size_t logit) {
      if (logit < logits.size()) logits[logit] = lane;
    });
  }

  void backward(std::span<const float> logit_gradient, std::span<float> gradient) override {
    const FlushToZero flush;
    std::ranges::fill(gradient, 0.0F);
    pass_.gradient = gradient.data();
    for_each_logit(&Plan::Output::gradient, [&](float& lane, std::size_t logit) {
      lane = logit < logit_gradient.size() ? logit_gradient[logit] : 0;
    });
    for (const KernelPtr& kernel : std::views::reverse(plan_.kernels)) kernel->backward(pass_);
  }

 private:
  /// Pairs each lane of the output nodes, spare ones too, with its place in rows of logits.
  template <class Visit>
  void for_each_logit(Maps Plan::Output::* which, Visit visit) {
    std::size_t first_class = 0;
    for (const Plan::Output& output : plan_.outputs) {
      const Maps& maps = output.*which;
      float* lane = maps.data;
      for (int first = 0; first < pass_.images; first += lanes_) {
        for (int channel = 0; channel < maps.shape.channels; ++channel) {
          for (int image = first; image < first + lanes_; ++image)
            visit(*lane++, image * classes_ + first_class + channel);
        }
      }
      first_class += maps.shape.channels;
    }
  }

  Plan plan_;
  std::size_t classes_;
  int lanes_ = lanes();
  Pass pass_;
};

}  // namespace

Backend backend() {
  return {fmt::format("cpu ({})", chosen_target() == HWY_AVX3 ? "AVX-512" : hwy::TargetName(chosen_target())),
          [](const Graph& graph, const ExecutorOptions& options) -> std::unique_ptr<Executor> {
            return std::make_unique<CpuExecutor>(graph, options);
          }};
}

bool has_bf16() {
#if HWY_ARCH_X86_64
  return chosen_target() == HWY_AVX3 && __builtin_cpu_supports("avx512bf16") != 0;
#else
  return false;
#endif
}

}  // namespace evoconv::cpu
