#pragma once

#include <cuda_runtime_api.h>

#include "engine/cuda/operations.h"
#include "engine/cuda/tasks.h"

namespace evoconv::cuda {

/// Each ticket's order gets a cluster of so many blocks.
cudaError_t launch_orders(cudaStream_t stream, Ticket* tickets, int count, int blocks);

cudaError_t launch_operation(cudaStream_t stream, const Operation& operation);

/// The largest cluster that this device runs an order on, or an error if it cannot run the kernel at all.
cudaError_t find_largest_team(int& blocks);

}  // namespace evoconv::cuda
