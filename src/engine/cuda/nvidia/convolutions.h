// cuDNN, which is loaded when a convolution first needs it.
#pragma once

#include <cuda_runtime_api.h>

#include "engine/cuda/gpu.h"

namespace evoconv::cuda {

/// Throws InputError if it is missing.
void require_cudnn();

/// A handle is for one stream, and for one thread at a time.
class Cudnn {
 public:
  explicit Cudnn(cudaStream_t stream);

  /// The convolver must not outlive this.
  [[nodiscard]] Convolver convolver(const ConvolutionShape& shape, Pass pass) const;

 private:
  std::shared_ptr<void> handle_;
};

}  // namespace evoconv::cuda
