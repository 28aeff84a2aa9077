#pragma once

#include "engine/engine.h"
#include "engine/executor.h"

namespace evoconv {

/// The engine of backends that run on this machine's processors.
class HostEngine final : public Engine {
 public:
  /// The data must outlive the engine.
  HostEngine(const Dataset& data, Backend backend);

  [[nodiscard]] Result run(Job job) const override;
  [[nodiscard]] std::vector<float> logits(const Network& network, std::span<const int> images,
                                          int threads) const override;
  [[nodiscard]] std::string device() const override { return backend_.name; }

 private:
  const Dataset& data_;
  Backend backend_;
};

}  // namespace evoconv
