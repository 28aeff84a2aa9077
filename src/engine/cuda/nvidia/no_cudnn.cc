#include "base/error.h"
#include "engine/cuda/nvidia/convolutions.h"

namespace evoconv::cuda {
namespace {

[[noreturn]] void refuse_layers() {
  refuse("layered networks need cuDNN on a GPU, and this build was made without it");
}

}  // namespace

void require_cudnn() { refuse_layers(); }
Cudnn::Cudnn(cudaStream_t /*stream*/) { refuse_layers(); }
Convolver Cudnn::convolver(const ConvolutionShape& /*shape*/, Pass /*pass*/) const { refuse_layers(); }
Shape cudnn_target_shape(const ConvolutionShape& /*shape*/) { refuse_layers(); }

}  // namespace evoconv::cuda
