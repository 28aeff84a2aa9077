// The kernels of operations.h that work on flat vectors.
#pragma once

#include "engine/cuda/kernels/steps.h"
#include "engine/cuda/operations.h"

namespace evoconv::cuda::kernels {

template <class Visit>
EVOCONV_DEVICE void for_each_thread(int count, int warp, Visit visit) {
  for (const int lane : lanes()) {
    if (warp * kLanes + lane < count) visit(warp * kLanes + lane);
  }
}

template <class Act>
EVOCONV_DEVICE void once(Act act) {
  for_each_thread(1, 0, [&](int /*thread*/) { act(); });
}

EVOCONV_DEVICE void run(const AddUp& op, int row) {
  const float total = sum_over(op.length, [&](int i) { return op.partials[row * op.length + i]; });
  once([&] { op.totals[row] += total; });
}

EVOCONV_DEVICE void run(const Loss& op, int warp) {
  for_each_thread(op.cursor.images(), warp,
                  [&](int image) { differentiate_loss(op.cursor.feed, op.labels, *op.cursor.step, image); });
}

EVOCONV_DEVICE void run(const MoveFilters& op, int warp) {
  for_each_thread(op.count, warp, [&](int i) {
    const Tap tap = op.taps[i];
    if (op.is_backward) {
      op.flat[tap.weight] += from_bits(std::uint32_t{op.packed[tap.place]} << 16U);
    } else {
      op.packed[tap.place] = static_cast<std::uint16_t>(pack_pair(op.flat[tap.weight], 0));
    }
  });
}

EVOCONV_DEVICE void run(const Update& op, int warp) {
  const StepTerms terms = op.cursor.feed.terms[*op.cursor.step];
  for_each_thread(op.parameters.size / kWeightsInLane, warp,
                  [&](int i) { update_weights(op.parameters, terms, i * kWeightsInLane); });
}

EVOCONV_DEVICE void run(const MuonNorms& op, int index) {
  const MuonRow row = op.rows[index];
  EVOCONV_UNROLL
  for (int which = 0; which < 2; ++which) {
    float* values = (which == 0 ? op.parameters.directions : op.parameters.weights) + row.offset;
    if (!op.scales) {
      const float total = sum_over(row.length, [&](int i) { return values[i] * values[i]; });
      once([&] { op.squares[2 * index + which] = total; });
      continue;
    }
    const float total = sum_over(row.rows, [&](int i) { return op.squares[2 * (row.first_row + i) + which]; });
    const float factor = std::sqrt(which == 0 ? 1 : static_cast<float>(row.rows)) / std::sqrt(total + kTinySquare);
    for (const int lane : lanes()) {
      for (int i = lane; i < row.length; i += kLanes) values[i] *= factor;
    }
  }
}

/// Two floats as the sum of two pairs of bf16. Muon's steps on the Gram matrix need those 16 bits.
EVOCONV_DEVICE void split(float first, float second, std::uint32_t& coarse, std::uint32_t& fine) {
  coarse = pack_pair(first, second);
  fine = pack_pair(first - from_bits(coarse << 16U), second - from_bits(coarse & 0xffff0000U));
}

/// One tile, in the order of the tensor cores' results.
EVOCONV_DEVICE PerLane<Eight> multiply(const Product& product, int top, int left) {
  PerLane<Eight> sums{};
  for (int first = 0; first < product.depth; first += kProductTile) {
    PerLane<Octet> rows[2];
    PerLane<std::uint32_t> columns[2][4];
    for (const int lane : lanes()) {
      const auto read = [&](const Matrix& matrix, int row, int count, int k) {
        return row < count && k < product.depth ? matrix.at(row, k) : 0.0F;
      };
      EVOCONV_UNROLL
      for (int i = 0; i < 4; ++i) {
        const int k = first + lane % 4 * 2 + i / 2 * 8;
        const int line = lane / 4 + i % 2 * 8;
        const Matrix right = product.right.transposed();
        split(read(product.left, top + line, product.rows, k), read(product.left, top + line, product.rows, k + 1),
              rows[0][lane].pairs[i], rows[1][lane].pairs[i]);
        split(read(right, left + line, product.columns, k), read(right, left + line, product.columns, k + 1),
              columns[0][i][lane], columns[1][i][lane]);
      }
    }
    // The product of the two fine parts is too small to matter.
    EVOCONV_UNROLL
    for (int i = 0; i < 3; ++i) {
      multiply_add<0>(sums, rows[i % 2], columns[i / 2][0], columns[i / 2][2]);
      multiply_add<1>(sums, rows[i % 2], columns[i / 2][1], columns[i / 2][3]);
    }
  }
  return sums;
}

EVOCONV_DEVICE void run(const Products& op, int warp) {
  const Product product = op.products[warp / op.most_tiles];
  const int tile = warp % op.most_tiles;
  if (tile >= product.tiles()) return;
  const int top = tile / divide_up(product.columns, int{kProductTile}) * kProductTile;
  const int left = tile % divide_up(product.columns, int{kProductTile}) * kProductTile;
  const PerLane<Eight> sums = multiply(product, top, left);
  const StepTerms terms = op.cursor.feed.terms[*op.cursor.step];
  const float factor = product.factor * (product.is_step ? terms.muon_rate : 1);
  const Matrix addend{product.addend, product.result.row_pitch, product.result.column_pitch};
  for (const int lane : lanes()) {
    for_eight([&](int i) {
      const int row = top + image_of(lane, i);
      const int column = left + column_of(lane, i);
      if (row >= product.rows || column >= product.columns) return;
      float value = factor * sums[lane][i] + (row == column ? product.diagonal : 0);
      if (addend.data != nullptr) value += product.addend_factor * addend.at(row, column);
      product.result.at(row, column) = product.is_step ? terms.keep * value : value;
    });
  }
}

EVOCONV_DEVICE void run(const NextStep& op, int /*warp*/) {
  once([&] { ++*op.step; });
}

}  // namespace evoconv::cuda::kernels
