#include "engine/cuda/nvidia/convolutions.h"

#include <cudnn.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <new>
#include <span>
#include <vector>

#include "base/error.h"

namespace evoconv::cuda {
namespace {

void* cudnn_symbol(const char* name) {
  static const std::string file = fmt::format("libcudnn.so.{}", CUDNN_MAJOR);
  static void* const library = dlopen(file.c_str(), RTLD_LAZY);
  void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) refuse("layered networks need cuDNN on a GPU, and {} is not on the library path", file);
  return symbol;
}

#define CUDNN_CALL(name)                                                                   \
  ([] {                                                                                    \
    static const auto function = reinterpret_cast<decltype(&(name))>(cudnn_symbol(#name)); \
    return function;                                                                       \
  }())

void check(cudnnStatus_t status, const char* doing) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) throw std::bad_alloc();
  fail("cuDNN failed to {} ({}); use --device cpu", doing, CUDNN_CALL(cudnnGetErrorString)(status));
}

template <class T>
std::shared_ptr<T> create(cudnnStatus_t (*make)(T**), cudnnStatus_t (*destroy)(T*)) {
  T* made = nullptr;
  check(make(&made), "start");
  return {made, destroy};
}

/// bf16 tensors with fp32 sums. Sizes are always given as n, c, h, w, whatever the layout.
struct Descriptors {
  explicit Descriptors(const ConvolutionShape& shape)
      : source(tensor(shape.images, shape.source)),
        target(tensor(shape.images, shape.target)),
        filter(create(CUDNN_CALL(cudnnCreateFilterDescriptor), CUDNN_CALL(cudnnDestroyFilterDescriptor))),
        convolution(
            create(CUDNN_CALL(cudnnCreateConvolutionDescriptor), CUDNN_CALL(cudnnDestroyConvolutionDescriptor))) {
    const auto& [kernel, stride, padding, groups] = shape.convolution;
    check(CUDNN_CALL(cudnnSetFilter4dDescriptor)(filter.get(), CUDNN_DATA_BFLOAT16, CUDNN_TENSOR_NHWC,
                                                 shape.target.channels, shape.source.channels / groups, kernel.y,
                                                 kernel.x),
          "describe a filter");
    // A graph pads both ends of an axis alike and drops what a stride leaves over, as cuDNN does.
    check(CUDNN_CALL(cudnnSetConvolution2dDescriptor)(convolution.get(), padding.y, padding.x, stride.y, stride.x, 1, 1,
                                                      CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
          "describe a convolution");
    check(CUDNN_CALL(cudnnSetConvolutionGroupCount)(convolution.get(), groups), "describe a convolution");
    set_math(CUDNN_TENSOR_OP_MATH);
  }

  void set_math(cudnnMathType_t math) const {
    check(CUDNN_CALL(cudnnSetConvolutionMathType)(convolution.get(), math), "describe a convolution");
  }

  static std::shared_ptr<cudnnTensorStruct> tensor(int images, const Shape& shape) {
    auto made = create(CUDNN_CALL(cudnnCreateTensorDescriptor), CUDNN_CALL(cudnnDestroyTensorDescriptor));
    check(CUDNN_CALL(cudnnSetTensor4dDescriptor)(made.get(), CUDNN_TENSOR_NHWC, CUDNN_DATA_BFLOAT16, images,
                                                 shape.channels, shape.height, shape.width),
          "describe a tensor");
    return made;
  }

  std::shared_ptr<cudnnTensorStruct> source;
  std::shared_ptr<cudnnTensorStruct> target;
  std::shared_ptr<cudnnFilterStruct> filter;
  std::shared_ptr<cudnnConvolutionStruct> convolution;
};

/// One of a convolution's tensors.
template <class Descriptor>
struct Operand {
  Descriptor* descriptor;
  void* ConvolutionCall::* data;
};

/// cuDNN's calls for the three passes differ in their names and in the order of their operands.
template <class Choice, class First, class Second, class Output>
Convolver choose(cudnnHandle_t handle, const Descriptors& all, Operand<First> first, Operand<Second> second,
                 Operand<Output> output, auto rank, auto measure_workspace, auto compute) {
  constexpr std::size_t kLargestWorkspace = 256 << 20;
  std::array<Choice, 32> room{};
  int count = 0;
  check(rank(handle, first.descriptor, second.descriptor, all.convolution.get(), output.descriptor, count_of(room),
             &count, room.data()),
        "rank its algorithms");
  // They come fastest first. One that always gives the same sums is preferred, so that runs can be repeated.
  const auto choices = std::span(room).first(count);
  std::ranges::stable_partition(choices,
                                [](const Choice& choice) { return choice.determinism == CUDNN_DETERMINISTIC; });
  for (const Choice& choice : choices) {
    if (choice.status != CUDNN_STATUS_SUCCESS) continue;
    all.set_math(choice.mathType);
    std::size_t bytes = 0;
    const cudnnStatus_t status = measure_workspace(handle, first.descriptor, second.descriptor, all.convolution.get(),
                                                   output.descriptor, choice.algo, &bytes);
    if (status != CUDNN_STATUS_SUCCESS || bytes > kLargestWorkspace) continue;
    return {bytes, [=, algorithm = choice.algo](const ConvolutionCall& call, void* workspace) {
              const float alpha = 1;
              const float beta = call.adds ? 1 : 0;
              check(compute(handle, &alpha, first.descriptor, call.*first.data, second.descriptor, call.*second.data,
                            all.convolution.get(), algorithm, workspace, bytes, &beta, output.descriptor,
                            call.*output.data),
                    "convolve");
            }};
  }
  fail("cuDNN has no algorithm for one of the network's convolutions; use --device cpu");
}

}  // namespace

void require_cudnn() { cudnn_symbol("cudnnCreate"); }

Cudnn::Cudnn(cudaStream_t stream) {
  const auto handle = create(CUDNN_CALL(cudnnCreate), CUDNN_CALL(cudnnDestroy));
  check(CUDNN_CALL(cudnnSetStream)(handle.get(), stream), "take a stream");
  handle_ = handle;
}

Convolver Cudnn::convolver(const ConvolutionShape& shape, Pass pass) const {
  auto* handle = static_cast<cudnnHandle_t>(handle_.get());
  const Descriptors all(shape);
  const Operand<cudnnTensorStruct> source{all.source.get(), &ConvolutionCall::source};
  const Operand<cudnnTensorStruct> target{all.target.get(), &ConvolutionCall::target};
  const Operand<cudnnFilterStruct> filter{all.filter.get(), &ConvolutionCall::filter};
  if (pass == Pass::target) {
    return choose<cudnnConvolutionFwdAlgoPerf_t>(
        handle, all, source, filter, target, CUDNN_CALL(cudnnGetConvolutionForwardAlgorithm_v7),
        CUDNN_CALL(cudnnGetConvolutionForwardWorkspaceSize), CUDNN_CALL(cudnnConvolutionForward));
  }
  if (pass == Pass::source) {
    return choose<cudnnConvolutionBwdDataAlgoPerf_t>(
        handle, all, filter, target, source, CUDNN_CALL(cudnnGetConvolutionBackwardDataAlgorithm_v7),
        CUDNN_CALL(cudnnGetConvolutionBackwardDataWorkspaceSize), CUDNN_CALL(cudnnConvolutionBackwardData));
  }
  return choose<cudnnConvolutionBwdFilterAlgoPerf_t>(
      handle, all, source, target, filter, CUDNN_CALL(cudnnGetConvolutionBackwardFilterAlgorithm_v7),
      CUDNN_CALL(cudnnGetConvolutionBackwardFilterWorkspaceSize), CUDNN_CALL(cudnnConvolutionBackwardFilter));
}

Shape cudnn_target_shape(const ConvolutionShape& shape) {
  const Descriptors all(shape);
  int images = 0;
  Shape target;
  check(CUDNN_CALL(cudnnGetConvolution2dForwardOutputDim)(all.convolution.get(), all.source.get(), all.filter.get(),
                                                          &images, &target.channels, &target.height, &target.width),
        "size a convolution");
  return target;
}

}  // namespace evoconv::cuda
