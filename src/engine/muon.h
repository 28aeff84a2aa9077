#pragma once

#include <span>
#include <vector>

namespace evoconv {

/// The heart of Muon (Jordan et al. 2024): Newton-Schulz steps that move a matrix's singular values toward one.
class Orthogonaliser {
 public:
  Orthogonaliser(int rows, int columns);

  /// `matrix` is row-major, and is replaced.
  void apply(std::span<float> matrix);

 private:
  /// Rows are padded with zeros to whole vectors.
  struct Matrix {
    Matrix(int row_count, int column_count);
    float& at(int row, int column) { return values[static_cast<std::size_t>(row) * pitch + column]; }
    void assign_product(const Matrix& left, const Matrix& right);

    int rows;
    int columns;
    int pitch;
    std::vector<float> values;
  };

  Matrix plain_;
  Matrix transposed_;
  Matrix result_;
  Matrix gram_;
  Matrix step_;
  Matrix total_;
  Matrix spare_;
};

}  // namespace evoconv
