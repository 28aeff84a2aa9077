#pragma once

namespace evoconv::cpu {

/// In floats, on any target.
inline constexpr int kWidestVector = 16;

/// product (rows x columns) = left (rows x depth) * right (depth x columns). All are row-major, `left` with a row every
/// `left_pitch` floats. `columns` is a multiple of kWidestVector.
void matrix_product(const float* left, int left_pitch, const float* right, float* product, int rows, int depth,
                    int columns);

}  // namespace evoconv::cpu
