#pragma once

#include "engine/executor.h"

namespace evoconv::cpu {

/// Uses the widest SIMD instructions that this processor has.
Backend backend();

/// Whether Precision::bf16 has any effect here.
bool has_bf16();

}  // namespace evoconv::cpu
