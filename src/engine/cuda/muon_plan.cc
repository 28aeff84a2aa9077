// The steps of Orthogonaliser::apply, as matrix products on the device.
#include <algorithm>
#include <utility>

#include "engine/cuda/layer_plan.h"

namespace evoconv::cuda {
namespace {

/// Products that do not depend on each other.
using Stage = std::vector<Product>;

void plan_filter(const WeightRun& run, const Parameters& parameters, Memory& memory, std::vector<Stage>& stages) {
  const int columns = static_cast<int>(run.size / run.rows);
  const int side = std::min(run.rows, columns);
  const int length = std::max(run.rows, columns);
  const auto wide = [&](float* vector) {
    const Matrix matrix{vector + run.offset, columns};
    return run.rows <= columns ? matrix : matrix.transposed();
  };
  auto* squares = memory.allocate<float>(std::size_t{5} * side * side);
  const auto square = [&](int i) { return Matrix{squares + std::ptrdiff_t{i} * side * side, side}; };
  const Matrix gram = square(0);
  const Matrix half = square(1);
  Matrix step = square(2);
  Matrix total = square(3);
  Matrix spare = square(4);

  std::size_t stage = 0;
  const auto add = [&](const Product& product) {
    stages.resize(std::max(stages.size(), stage + 1));
    stages[stage].push_back(product);
  };
  const auto times = [&](const Matrix& left, const Matrix& right, const Matrix& result) {
    return Product{left, right, result, side, side, side};
  };
  const Matrix direction = wide(parameters.directions);
  add({direction, direction.transposed(), gram, side, length, side});
  for (int i = 0; i < kMuonSteps; ++i) {
    ++stage;
    add({gram, gram, step, side, side, side, kMuonQuintic, gram.data, kMuonCubic, kMuonLinear});
    ++stage;
    if (i > 0) add(times(step, total, spare));
    if (i + 1 < kMuonSteps) {
      add(times(step, gram, half));
      ++stage;
      add(times(half, step, gram));
    }
    std::swap(total, i > 0 ? spare : step);
  }
  ++stage;
  const Matrix weights = wide(parameters.weights);
  add({total, direction, weights, side, side, length, -run.muon_gain(), weights.data, 1, 0, true});
}

}  // namespace

std::vector<Operation> plan_muon(const Site& site, const Cursor& cursor, Memory& memory) {
  std::vector<MuonRow> rows;
  std::vector<Stage> stages;
  for (const WeightRun& run : site.runs) {
    if (run.rule != UpdateRule::muon) continue;
    const int first_row = count_of(rows);
    const int length = static_cast<int>(run.size / run.rows);
    for (int row = 0; row < run.rows; ++row)
      rows.push_back({static_cast<int>(run.offset) + row * length, length, first_row, run.rows});
    plan_filter(run, site.parameters, memory, stages);
  }
  if (rows.empty()) return {};

  MuonNorms norms{site.parameters, memory.copy_of(rows), count_of(rows), memory.allocate<float>(2 * rows.size())};
  std::vector<Operation> operations{norms};
  norms.scales = true;
  operations.emplace_back(norms);
  for (const Stage& stage : stages) {
    const int most_tiles = std::ranges::max(stage, {}, &Product::tiles).tiles();
    operations.emplace_back(Products{cursor, memory.copy_of(stage), count_of(stage), most_tiles});
  }
  return operations;
}

}  // namespace evoconv::cuda
