#pragma once

#include "engine/host_engine.h"
#include "evoconv/trainer.h"

namespace evoconv {

/// Has the user's function train each job's network, and scores it on the host.
class CustomEngine final : public Engine {
 public:
  /// The data must outlive the engine.
  CustomEngine(const Dataset& data, Backend backend, CustomTrainer trainer)
      : data_(data), host_(data, std::move(backend)), trainer_(std::move(trainer)) {}

  [[nodiscard]] Result run(Job job) const override;
  [[nodiscard]] std::vector<float> logits(const Network& network, std::span<const int> images,
                                          int threads) const override {
    return host_.logits(network, images, threads);
  }
  [[nodiscard]] std::string device() const override { return "a custom trainer"; }

 private:
  const Dataset& data_;
  HostEngine host_;
  CustomTrainer trainer_;
};

}  // namespace evoconv
