#pragma once

#include <cstdint>
#include <memory>

#include "data/dataset.h"
#include "engine/engine.h"
#include "evoconv/error.h"

namespace evoconv::cuda {

class Gpu;

/// This build or this machine has no GPU at all, which is not worth a remark unless one was asked for.
class NoGpu : public InputError {
 public:
  using InputError::InputError;
};

/// The first visible GPU. Throws NoGpu, or another InputError that says why the one there is will not do.
std::shared_ptr<Gpu> open_gpu();

/// What most of a search's networks are, which decides how many the engine wants at once. It runs any of either kind.
enum class Workload : std::uint8_t { maps, layers };

/// Copies the images to the GPU, or throws InputError if they do not fit. The data must outlive the engine.
std::unique_ptr<Engine> make_engine(const Dataset& data, std::shared_ptr<Gpu> gpu, Workload workload);

bool is_cuda_engine(const Engine& engine);

/// Trains and scores a small network, which uses each of the workload's kernels, here and on the CPU. Throws Error if
/// they disagree, and otherwise returns the largest disagreement as a share of what is allowed.
double check_against_cpu(const std::shared_ptr<Gpu>& gpu, Workload workload);

}  // namespace evoconv::cuda
