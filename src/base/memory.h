#pragma once

#include <cstdint>

namespace evoconv {

/// The bytes that this process may use, given the machine, its cgroup and its resource limits.
std::int64_t available_memory();

}  // namespace evoconv
