// Reading and writing the planes that tasks.h describes.
#pragma once

#include "engine/cuda/kernels/values.h"
#include "engine/cuda/tasks.h"

namespace evoconv::cuda::kernels {

/// The shard that an order has come to.
struct Position {
  int step;
  int shard;
  int first_image;
  int images;
};

/// Where a turned plane has a column. A half of a pack is 32 images, and a quad is one of the four lanes that hold
/// them.
EVOCONV_DEVICE int turned_place(const Grid& grid, int pack, int row, int column, int half, int quad) {
  return grid.at(pack, row, column / kTile) + (2 * half + column % kTile / 8) * kLanes + column % 8 * 4 + quad;
}

/// Zeroes what lies beyond the first `columns` and `images` of a plain tile's slot.
EVOCONV_DEVICE Octet masked(Octet octet, int lane, int columns, int images) {
  EVOCONV_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int inside = columns - column_of(lane, 2 * i);
    const std::uint32_t mask = inside > 1 ? 0xffffffffU : inside == 1 ? 0xffffU : 0;
    octet.pairs[i] &= image_of(lane, 2 * i) < images ? mask : 0;
  }
  return octet;
}

/// The two slots of a tile that hold one half of its images, plain or turned.
struct HalfTile {
  PerLane<Octet> slots[2];

  /// Plain becomes turned, and turned becomes plain.
  [[nodiscard]] EVOCONV_DEVICE HalfTile turned() const {
    HalfTile other;
    for_eight([&](int i) {
      const int slot = i / 4;
      const int side = i / 2 % 2;
      PerLane<std::uint32_t> square;
      for (const int lane : lanes()) square[lane] = slots[slot][lane].pairs[2 * side + i % 2];
      square = transpose(square);
      for (const int lane : lanes()) other.slots[side][lane].pairs[2 * slot + i % 2] = square[lane];
    });
    return other;
  }

  EVOCONV_DEVICE void store(Octet* tile, int half) const {
    for (const int lane : lanes()) {
      tile[2 * half * kLanes + lane] = slots[0][lane];
      tile[(2 * half + 1) * kLanes + lane] = slots[1][lane];
    }
  }

  /// Stores it in one plane and turned in another, of those that exist. `origin` is the tile's place in a plane at 0.
  EVOCONV_DEVICE void store_both(Octet* origin, int plane, int other_plane, int half) const {
    if (plane != kNone) store(origin + plane, half);
    if (other_plane != kNone) turned().store(origin + other_plane, half);
  }
};

/// The part of a node's planes that a task sweeps. It is a copy, so that stores do not make the compiler reload it.
struct Patch {
  Octet* origin;  ///< in a plane at 0
  int row_pitch;
  int rows;
  int columns;  ///< from the tile's first to the node's last
  int images;   ///< from the pack's first to the shard's last

  EVOCONV_DEVICE Patch(const Order& order, const Task& task, const Grid& grid, const Position& at)
      : origin(global(order.planes) + grid.at(task.pack, task.row, task.tile)),
        row_pitch(grid.tiles() * kTileOctets),
        rows(std::min(grid.height - task.row, int{kTaskRows})),
        columns(grid.width - task.tile * kTile),
        images(at.images - task.pack * kPack) {}

  [[nodiscard]] EVOCONV_DEVICE Octet& at(int plane, int row, int slot, int lane) const {
    return origin[plane + row * row_pitch + slot * kLanes + lane];
  }

  [[nodiscard]] EVOCONV_DEVICE Octet kept(const Eight& values, int slot, int lane) const {
    return masked(pack(values), lane, columns, images - slot * kTile);
  }

  /// Stores `make(row, slot, lane)` in one plane, and turned in another.
  template <class Make>
  EVOCONV_DEVICE void fill(int plane, int turned_plane, Make make) const {
    EVOCONV_ROLLED
    for (int i = 0; i < 2 * rows; ++i) {
      HalfTile tile;
      for (const int lane : lanes()) {
        tile.slots[0][lane] = make(i / 2, i % 2 * 2, lane);
        tile.slots[1][lane] = make(i / 2, i % 2 * 2 + 1, lane);
      }
      tile.store_both(origin + i / 2 * row_pitch, plane, turned_plane, i % 2);
    }
  }
};

/// What a task adds up for its rows, in the order of a plain tile.
struct TileSums {
  PerLane<Eight> values[kTaskRows][kSlots];
};

}  // namespace evoconv::cuda::kernels
