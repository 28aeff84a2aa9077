#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/job.h"

namespace evoconv {

/// Trains and runs networks on one data set and one kind of device. Any number of threads may call it at once.
class Engine {
 public:
  virtual ~Engine() = default;

  /// A network that diverges or does not fit in memory is a Result with a failure, not an exception.
  [[nodiscard]] virtual Result run(Job job) const = 0;
  /// A row for each of the images.
  [[nodiscard]] virtual std::vector<float> logits(const Network& network, std::span<const int> images,
                                                  int threads) const = 0;
  [[nodiscard]] virtual std::string device() const = 0;
  /// How many threads' worth of jobs it wants at once, on a machine that lends it so many threads.
  [[nodiscard]] virtual int slots(int threads) const { return threads; }
};

}  // namespace evoconv
