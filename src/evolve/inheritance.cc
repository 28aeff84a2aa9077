#include "evolve/inheritance.h"

#include <algorithm>

namespace evoconv {
namespace {

/// Any tensor seen as [rows][columns][height][width].
struct Grid {
  explicit Grid(const Sides& shape) : sides(shape.all) {}

  /// Taps count from the middle of the filter.
  [[nodiscard]] std::size_t at(int row, int column, int y, int x) const {
    return ((static_cast<std::size_t>(row) * sides[1] + column) * sides[2] + y + sides[2] / 2) * sides[3] + x +
           sides[3] / 2;
  }

  std::array<int, 4> sides{};
};

}  // namespace

void copy_overlap(const Tensor& from, const MutableTensor& to) {
  const Grid old(from.shape);
  const Grid now(to.shape);
  const auto shared = [&](int axis) { return std::min(old.sides[axis], now.sides[axis]); };
  std::fill_n(to.values.begin(), to.values.size() / now.sides[0] * shared(0), 0.0F);
  for (int row = 0; row < shared(0); ++row) {
    for (int column = 0; column < shared(1); ++column) {
      for (int tap = 0; tap < shared(2) * shared(3); ++tap) {
        const int y = tap / shared(3) - shared(2) / 2;
        const int x = tap % shared(3) - shared(3) / 2;
        to.values[now.at(row, column, y, x)] = from.values[old.at(row, column, y, x)];
      }
    }
  }
}

void lean_to_identity(const MutableTensor& filter, int groups) {
  constexpr float kNoise = 0.3F;
  const Grid grid(filter.shape);
  const int rows_in_group = grid.sides[0] / groups;
  const std::size_t row_size = filter.values.size() / grid.sides[0];
  for (int row = 0; row < grid.sides[0]; ++row) {
    if (row % rows_in_group >= grid.sides[1]) continue;
    for (float& value : filter.values.subspan(row * row_size, row_size)) value *= kNoise;
    filter.values[grid.at(row, row % rows_in_group, 0, 0)] += 1;
  }
}

void quieten(const MutableTensor& filter) {
  constexpr float kQuiet = 0.1F;
  for (float& value : filter.values) value *= kQuiet;
}

}  // namespace evoconv
