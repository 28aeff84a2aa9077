#include <algorithm>

#include "engine/reference/reference.h"

namespace evoconv::reference {
namespace {

void narrow(const std::vector<double>& values, std::span<float> out) {
  std::ranges::transform(values, out.begin(), [](double value) { return static_cast<float>(value); });
}

class ReferenceExecutor final : public Executor {
 public:
  ReferenceExecutor(const Graph& graph, bool training) : evaluator_(graph, training) {}

  void set_weights(std::span<const float> weights) override { weights_.assign(weights.begin(), weights.end()); }

  void forward(const Batch& batch, std::span<float> logits) override {
    narrow(evaluator_.forward(weights_, batch), logits);
  }

  void backward(std::span<const float> logit_gradient, std::span<float> gradient) override {
    narrow(evaluator_.backward(std::vector<double>(logit_gradient.begin(), logit_gradient.end())), gradient);
  }

 private:
  Evaluator evaluator_;
  std::vector<double> weights_;
};

}  // namespace

Backend backend() {
  return {"reference", [](const Graph& graph, const ExecutorOptions& options) -> std::unique_ptr<Executor> {
            return std::make_unique<ReferenceExecutor>(graph, options.training);
          }};
}

}  // namespace evoconv::reference
