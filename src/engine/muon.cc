#include "engine/muon.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "engine/cpu/matrix_product.h"
#include "engine/update_rules.h"

namespace evoconv {

Orthogonaliser::Matrix::Matrix(int row_count, int column_count)
    : rows(row_count),
      columns(column_count),
      pitch(round_up(column_count, cpu::kWidestVector)),
      values(static_cast<std::size_t>(rows) * pitch) {}

void Orthogonaliser::Matrix::assign_product(const Matrix& left, const Matrix& right) {
  cpu::matrix_product(left.values.data(), left.pitch, right.values.data(), values.data(), rows, left.columns, pitch);
}

Orthogonaliser::Orthogonaliser(int rows, int columns)
    : plain_(rows, columns),
      transposed_(columns, rows),
      result_(plain_),
      gram_(std::min(rows, columns), std::min(rows, columns)),
      step_(gram_),
      total_(gram_),
      spare_(gram_) {}

// Each step multiplies X by a polynomial of its Gram matrix. Working on that small matrix alone, and applying the
// product of the steps once, touches the wide matrix twice instead of six times.
void Orthogonaliser::apply(std::span<float> matrix) {
  constexpr int kBlock = 16;
  const int rows = plain_.rows;
  const int columns = plain_.columns;
  const auto row_of = [&](int row) { return matrix.subspan(static_cast<std::size_t>(row) * columns, columns); };
  for (int row = 0; row < rows; ++row) std::ranges::copy(row_of(row), &plain_.at(row, 0));
  for (int first = 0; first < rows; first += kBlock) {
    for (int column = 0; column < columns; ++column) {
      for (int row = first; row < std::min(first + kBlock, rows); ++row)
        transposed_.at(column, row) = plain_.at(row, column);
    }
  }
  const bool is_wide = rows <= columns;
  gram_.assign_product(is_wide ? plain_ : transposed_, is_wide ? transposed_ : plain_);

  float squared_norm = kTinySquare;
  for (int i = 0; i < gram_.rows; ++i) squared_norm += gram_.at(i, i);
  for (float& value : gram_.values) value /= squared_norm;

  for (int i = 0; i < kMuonSteps; ++i) {
    step_.assign_product(gram_, gram_);
    std::ranges::transform(gram_.values, step_.values, step_.values.begin(),
                           [](float gram, float square) { return kMuonCubic * gram + kMuonQuintic * square; });
    for (int j = 0; j < step_.rows; ++j) step_.at(j, j) += kMuonLinear;
    if (i == 0) {
      total_.values = step_.values;
    } else {
      spare_.assign_product(step_, total_);
      std::swap(spare_, total_);
    }
    if (i + 1 < kMuonSteps) {
      spare_.assign_product(step_, gram_);
      gram_.assign_product(spare_, step_);
    }
  }

  const float scale = 1 / std::sqrt(squared_norm);
  for (float& value : total_.values) value *= scale;
  result_.assign_product(is_wide ? total_ : plain_, is_wide ? plain_ : total_);
  for (int row = 0; row < rows; ++row) std::copy_n(&result_.at(row, 0), columns, row_of(row).begin());
}

}  // namespace evoconv
