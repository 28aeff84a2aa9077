#include "engine/cuda/cuda_engine.h"
#include "engine/cuda/gpu.h"

namespace evoconv::cuda {
namespace {

[[noreturn]] void refuse_gpu() { throw NoGpu("this build has no CUDA engine"); }

}  // namespace

std::shared_ptr<Gpu> open_gpu() { refuse_gpu(); }
Shape cudnn_target_shape(const ConvolutionShape& /*shape*/) { refuse_gpu(); }

}  // namespace evoconv::cuda
