// Convolutions and dense layers on the tensor cores. A filter's row acts on a map's row as a banded matrix, so a filter
// of any shape is a product of 16x16 tiles.
#pragma once

#include "engine/cuda/kernels/tiles.h"

namespace evoconv::cuda::kernels {

/// An 8x8 square of a product's right side: a lane holds rows lane % 4 * 2 and the next, of column lane / 4.
using Pairs = PerLane<std::uint32_t>;

/// The three 8x8 squares that a 16x16 banded matrix is made of.
struct Band {
  Pairs above;
  Pairs diagonal;
  Pairs below;
};

/// Lane i gets taps first + i and first + i + 1 of a filter's row, or zeros outside the filter.
EVOCONV_DEVICE Pairs filter_taps(const float* weights, const Link& link, int row, int first) {
  Pairs taps;
  for (const int lane : lanes()) {
    const auto tap = [&](int column) {
      const bool is_inside = is_below(row, link.kernel.y) && is_below(column, link.kernel.x);
      return is_inside ? weights[link.weight + link.direction * (row * link.kernel.x + column)] : 0.0F;
    };
    taps[lane] = pack_pair(tap(first + lane), tap(first + lane + 1));
  }
  return taps;
}

/// Lane 15 holds the tap that joins a source column to the same column of the target.
EVOCONV_DEVICE Band band_of(const Pairs& taps) {
  const auto square = [&](int offset) {
    PerLane<int> from;
    for (const int lane : lanes()) from[lane] = kTile - 1 + lane % 4 * 2 - lane / 4 + offset;
    return shuffle(taps, from);
  };
  return {square(-8), square(0), square(8)};
}

EVOCONV_DEVICE PerLane<Octet> load_slot(const Octet* tile, int slot) {
  PerLane<Octet> octets;
  for (const int lane : lanes()) octets[lane] = tile[slot * kLanes + lane];
  return octets;
}

/// `columns` counts those of the task's tile that exist.
EVOCONV_DEVICE void add_convolution(const Order& order, const Task& task, const Link& link, int columns,
                                    TileSums& sums) {
  const float* weights = global(order.parameters.weights);
  const int top = task.row - link.padding.y;
  const int left = task.tile * kTile - link.padding.x;
  const int first_row = std::max(top, 0);
  const int end_row = std::min(top + link.kernel.y + 1, link.grid.height);
  const int end_column = std::min(left + columns + link.kernel.x - 1, link.grid.width);
  const int row_pitch = link.grid.tiles() * kTileOctets;
  for (int tile = std::max(left, 0) / kTile; tile * kTile < end_column; ++tile) {
    const int first_tap = tile * kTile - left - (kTile - 1);
    const Octet* source = global(order.planes) + link.plane + link.grid.at(task.pack, first_row, tile);
    // Each row's values and taps are loaded while the row before is multiplied.
    PerLane<Octet> next[kSlots];
    EVOCONV_UNROLL
    for (int slot = 0; slot < kSlots; ++slot) next[slot] = load_slot(source, slot);
    Pairs next_taps = filter_taps(weights, link, first_row - top, first_tap);
    Band bands[kTaskRows];
    bands[0] = band_of(filter_taps(weights, link, first_row - top - 1, first_tap));
    EVOCONV_ROLLED
    for (int row = first_row; row < end_row; ++row) {
      bands[1] = bands[0];
      bands[0] = band_of(next_taps);
      next_taps = filter_taps(weights, link, row + 1 - top, first_tap);
      if (row + 1 < end_row) source += row_pitch;
      EVOCONV_UNROLL
      for (int slot = 0; slot < kSlots; ++slot) {
        const PerLane<Octet> values = next[slot];
        next[slot] = load_slot(source, slot);
        EVOCONV_UNROLL
        for (int r = 0; r < kTaskRows; ++r) {
          multiply_add<0>(sums.values[r][slot], values, bands[r].diagonal, bands[r].below);
          if (columns > 8) multiply_add<1>(sums.values[r][slot], values, bands[r].above, bands[r].diagonal);
        }
      }
    }
  }
}

EVOCONV_DEVICE void add_dense(const Order& order, const Task& task, const Link& link, const Grid& target,
                              TileSums& sums) {
  const int columns = target.width - task.tile * kTile;
  EVOCONV_ROLLED
  for (int place = 0; place < link.grid.height * link.grid.tiles(); ++place) {
    const int row = place / link.grid.tiles();
    const int tile = place % link.grid.tiles();
    const int depth = link.grid.width - tile * kTile;
    const Octet* source = global(order.planes) + link.plane + link.grid.at(task.pack, row, tile);
    EVOCONV_UNROLL
    for (int r = 0; r < kTaskRows; ++r) {
      if (task.row + r >= target.height) continue;
      const int corner = link.weight + row * link.source_pitch.y + tile * kTile * link.source_pitch.x +
                         (task.row + r) * link.target_pitch.y + task.tile * kTile * link.target_pitch.x;
      const auto square = [&](int first_row, int first_column) {
        Pairs pairs;
        for (const int lane : lanes()) {
          const int n = first_column + lane / 4;
          const auto weight = [&](int k) {
            const int at = corner + k * link.source_pitch.x + n * link.target_pitch.x;
            return k < depth && n < columns ? global(order.parameters.weights)[at] : 0.0F;
          };
          pairs[lane] = pack_pair(weight(first_row + lane % 4 * 2), weight(first_row + lane % 4 * 2 + 1));
        }
        return pairs;
      };
      const Pairs squares[] = {square(0, 0), square(8, 0), square(0, 8), square(8, 8)};
      EVOCONV_UNROLL
      for (int slot = 0; slot < kSlots; ++slot) {
        const PerLane<Octet> values = load_slot(source, slot);
        multiply_add<0>(sums.values[r][slot], values, squares[0], squares[1]);
        multiply_add<1>(sums.values[r][slot], values, squares[2], squares[3]);
      }
    }
  }
}

struct TurnedTile {
  PerLane<Octet> slots[kSlots];
};

EVOCONV_DEVICE TurnedTile load_turned(const Octet* tile) {
  return {{load_slot(tile, 0), load_slot(tile, 1), load_slot(tile, 2), load_slot(tile, 3)}};
}

/// Adds the products of a source column and a target column, summed over the images. The result is in the order of a
/// plain tile, with the source's columns in the place of the images.
EVOCONV_DEVICE void add_contraction(const TurnedTile& source, const TurnedTile& target, bool is_wide,
                                    PerLane<Eight>& sums) {
  EVOCONV_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int slot = i / 2 * 2;
    const int pair = i % 2 * 2;
    PerLane<Octet> left;
    Pairs right[2][2];
    for (const int lane : lanes()) {
      EVOCONV_UNROLL
      for (int j = 0; j < 4; ++j) {
        left[lane].pairs[j] = source.slots[slot + j % 2][lane].pairs[pair + j / 2];
        right[j % 2][j / 2][lane] = target.slots[slot + j % 2][lane].pairs[pair + j / 2];
      }
    }
    multiply_add<0>(sums, left, right[0][0], right[0][1]);
    if (is_wide) multiply_add<1>(sums, left, right[1][0], right[1][1]);
  }
}

/// Shared memory of one warp. The spare column keeps a diagonal's values in different banks.
struct Square {
  float values[kTile][kTile + 1];
};

/// Lane i adds up the values whose row less their column is first + i.
EVOCONV_DEVICE void add_diagonals(const PerLane<Eight>& products, int first, int columns, Square& square,
                                  PerLane<float>& sums) {
  for (const int lane : lanes())
    for_eight([&](int i) { square.values[image_of(lane, i)][column_of(lane, i)] = products[lane][i]; });
  sync_warp();
  for (const int lane : lanes()) {
    for (int column = 0; column < columns; ++column) {
      const int row = column + first + lane;
      if (is_below(row, kTile)) sums[lane] += square.values[row][column];
    }
  }
  sync_warp();
}

/// Up to 32 taps in two rows of a filter.
EVOCONV_DEVICE void add_filter_gradient(const Order& order, const Task& task, Square& square) {
  const Link& link = global(order.links)[task.first_link];
  const Grid from = link.grid;
  const Grid to = global(order.nodes)[task.item].grid;
  const Octet* values = global(order.planes) + link.plane;
  const Octet* changes = global(order.planes) + global(order.nodes)[task.item].turned_change;
  const int top = task.row - link.padding.y;
  const int first_row = std::max(-top - 1, 0);
  const int end_row = std::min(from.height - top, to.height);
  const int source_pitch = from.tiles() * kTileOctets;
  const int target_pitch = to.tiles() * kTileOctets;
  const int taps = std::min(link.kernel.x - task.part, int{kLanes});
  PerLane<float> gradient[kTaskRows]{};
  for (int to_tile = 0; to_tile < to.tiles(); ++to_tile) {
    const int columns = std::min(to.width - to_tile * kTile, int{kTile});
    const int left = to_tile * kTile + task.part - link.padding.x;
    const int end_column = std::min(left + columns + taps - 1, from.width);
    for (int tile = std::max(left, 0) / kTile; tile * kTile < end_column; ++tile) {
      PerLane<Eight> products[kTaskRows]{};
      for (int pack = 0; pack < order.packs; ++pack) {
        // A target row meets one source row through the first row of taps, and the next through the second.
        const Octet* source = values + from.at(pack, 0, tile);
        const auto source_row = [&](int row) {
          return is_below(row, from.height) ? load_turned(source + row * source_pitch) : TurnedTile{};
        };
        const Octet* target = changes + to.at(pack, first_row, to_tile);
        TurnedTile upper = source_row(first_row + top);
        EVOCONV_ROLLED
        for (int row = first_row; row < end_row; ++row, target += target_pitch) {
          const TurnedTile change = load_turned(target);
          const TurnedTile lower = source_row(row + top + 1);
          add_contraction(lower, change, columns > 8, products[1]);
          add_contraction(upper, change, columns > 8, products[0]);
          upper = lower;
        }
      }
      EVOCONV_UNROLL
      for (int r = 0; r < kTaskRows; ++r) add_diagonals(products[r], left - tile * kTile, columns, square, gradient[r]);
    }
  }
  for (const int lane : lanes()) {
    EVOCONV_UNROLL
    for (int r = 0; r < kTaskRows; ++r) {
      if (lane >= taps || task.row + r >= link.kernel.y) continue;
      order.parameters.gradient[link.weight + (task.row + r) * link.kernel.x + task.part + lane] += gradient[r][lane];
    }
  }
}

/// The weights from one tile of the source to one tile of units.
EVOCONV_DEVICE void add_dense_gradient(const Order& order, const Task& task) {
  const Link link = global(order.links)[task.first_link];
  const MapNode& target = global(order.nodes)[task.item];
  PerLane<Eight> products{};
  for (int pack = 0; pack < order.packs; ++pack) {
    add_contraction(load_turned(global(order.planes) + link.plane + link.grid.at(pack, task.row, task.tile)),
                    load_turned(global(order.planes) + target.turned_change + target.grid.at(pack, 0, task.part)), true,
                    products);
  }
  const int units = target.grid.width;
  float* gradient = order.parameters.gradient + link.weight + task.row * link.source_pitch.y;
  for (const int lane : lanes()) {
    const auto for_weights = [&](auto visit) {
      for_eight([&](int i) {
        const int column = task.tile * kTile + image_of(lane, i);
        const int unit = task.part * kTile + column_of(lane, i);
        if (column < link.grid.width && unit < units) visit(gradient[column + unit * link.target_pitch.x], i);
      });
    };
    for_weights([&](const float& old, int i) { products[lane][i] += old; });
    for_weights([&](float& total, int i) { total = products[lane][i]; });
  }
}

}  // namespace evoconv::cuda::kernels
