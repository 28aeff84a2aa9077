// The many-network kernel: a team of warps takes the steps of one order.
#pragma once

#include "engine/cuda/kernels/sweeps.h"

namespace evoconv::cuda::kernels {

/// One row of one tile of a pooling's target or source, for half a pack.
class Pooler {
 public:
  EVOCONV_DEVICE Pooler(const Order& order, const Task& task, const Position& at)
      : order_(order),
        task_(task),
        pool_(global(order.pools)[task.item]),
        from_(global(order.nodes)[pool_.source].grid),
        to_(global(order.nodes)[pool_.target].grid),
        rows_{order.feed.windows_of(at.step, at.shard) + pool_.first_window, 0, to_.height},
        columns_{rows_.windows + to_.height, 0, to_.width} {}

  EVOCONV_DEVICE void pool() const {
    const Octet* source = global(order_.planes) + global(order_.nodes)[pool_.source].turned_value;
    const Window rows = rows_[task_.row];
    const HalfTile pooled = by_column(to_, [&](int column, int quad) {
      const Window columns = columns_[column];
      Maxima maxima(rows.begin * from_.width + columns.begin);
      for (int y = rows.begin; y < rows.end; ++y) {
        for (int x = columns.begin; x < columns.end; ++x)
          maxima.offer(unpack(source[place(from_, y, x, quad)]), y * from_.width + x);
      }
      if (pool_.winners != kNone) {
        Octet* winners = global(order_.planes) + pool_.winners + 2 * place(to_, task_.row, column, quad);
        Octet halves[2];
        for_eight([&](int i) { halves[i / 4].pairs[i % 4] = maxima.places[i]; });
        winners[0] = halves[0];
        winners[1] = halves[1];
      }
      return maxima.values;
    });
    pooled.store_both(origin(to_), pool_.turned_pooled, pool_.pooled, task_.part);
  }

  EVOCONV_DEVICE void unpool() const {
    const Octet* changes = global(order_.planes) + global(order_.nodes)[pool_.target].turned_change;
    const Window rows = rows_.over(task_.row);
    const HalfTile spread = by_column(from_, [&](int column, int quad) {
      const Window columns = columns_.over(column);
      const std::uint32_t own = task_.row * from_.width + column;
      Eight sums{};
      for (int y = rows.begin; y < rows.end; ++y) {
        for (int x = columns.begin; x < columns.end; ++x) {
          const Octet* winners = global(order_.planes) + pool_.winners + 2 * place(to_, y, x, quad);
          const Octet halves[] = {winners[0], winners[1]};
          const Eight change = unpack(changes[place(to_, y, x, quad)]);
          for_eight([&](int i) { sums[i] += halves[i / 4].pairs[i % 4] == own ? change[i] : 0; });
        }
      }
      return sums;
    });
    spread.store_both(origin(from_), kNone, pool_.spread, task_.part);
  }

 private:
  [[nodiscard]] EVOCONV_DEVICE Octet* origin(const Grid& grid) const {
    return global(order_.planes) + grid.at(task_.pack, task_.row, task_.tile);
  }

  [[nodiscard]] EVOCONV_DEVICE int place(const Grid& grid, int row, int column, int quad) const {
    return turned_place(grid, task_.pack, row, column, task_.part, quad);
  }

  template <class Make>
  [[nodiscard]] EVOCONV_DEVICE HalfTile by_column(const Grid& grid, Make make) const {
    HalfTile turned{};
    EVOCONV_UNROLL
    for (int side = 0; side < 2; ++side) {
      for (const int lane : lanes()) {
        const int column = task_.tile * kTile + side * 8 + lane / 4;
        if (column < grid.width) turned.slots[side][lane] = pack(make(column, lane % 4));
      }
    }
    return turned;
  }

  const Order& order_;
  const Task task_;
  const MapPool pool_;
  const Grid from_;
  const Grid to_;
  const Axis rows_;
  const Axis columns_;
};

EVOCONV_DEVICE void run_sweep(const Order& order, const Task& task, const Position& at) {
  const Sweep sweep(order, task, at);
  const bool is_forward = task.kind == TaskKind::forward || task.kind == TaskKind::normalise;
  const bool gathers = task.kind == TaskKind::forward || task.kind == TaskKind::backward;
  if (gathers) sweep.gather(is_forward);
  // A batch's statistics need every tile, so then another task finishes after the barrier.
  const bool measures = gathers && order.feed.is_training && global(order.nodes)[task.item].rule.norm != Norm::none;
  if (is_forward) {
    measures ? sweep.measure() : sweep.finish_value();
  } else {
    measures ? sweep.measure_change() : sweep.finish_change();
  }
}

EVOCONV_DEVICE void run_task(const Order& order, const Task& task, const Position& at, Square& square) {
  switch (task.kind) {
    case TaskKind::load:
      return Sweep(order, task, at).load();
    case TaskKind::pool:
      return Pooler(order, task, at).pool();
    case TaskKind::unpool:
      return Pooler(order, task, at).unpool();
    case TaskKind::filter_gradient:
      return add_filter_gradient(order, task, square);
    case TaskKind::dense_gradient:
      return add_dense_gradient(order, task);
    case TaskKind::bias_gradient:
      return Sweep(order, task, at).add_bias_gradient();
    case TaskKind::loss:
      for (const int lane : lanes()) {
        const int image = task.part + lane;
        if (image < at.images) differentiate_loss(order.feed, order.pixels.labels, at.step, at.first_image + image);
      }
      return;
    case TaskKind::update:
      for (const int lane : lanes()) {
        const StepTerms terms = order.feed.terms[at.step];
        const int end = std::min(task.part + kWeightsInTask, order.parameters.size);
        for (int first = task.part + lane * kWeightsInLane; first < end; first += kLanes * kWeightsInLane)
          update_weights(order.parameters, terms, first);
      }
      return;
    default:
      return run_sweep(order, task, at);
  }
}

/// A team is a block, or a cluster of them. Its size never changes the result.
template <class Team>
EVOCONV_DEVICE void run_order(const Order& order, const Team& team) {
  const Shards& shards = order.feed.shards;
  for (int step = 0; step < order.steps; ++step) {
    for (int shard = 0; shard < shards.count; ++shard) {
      const Position at{step, shard, shards.start(shard), shards.size(shard)};
      const int phases = order.shard_phases + (order.feed.is_training && shard + 1 == shards.count ? 1 : 0);
      for (int phase = 0; phase < phases; ++phase) {
        for (const int warp : team.warps()) {
          // The dearest tasks come first, and are dealt there and back, so the warp with the dearest gets the cheapest.
          for (int round = 0;; ++round) {
            const int i = global(order.phase_starts)[phase] + round * team.size() +
                          (round % 2 == 0 ? warp : team.size() - 1 - warp);
            if (i >= global(order.phase_starts)[phase + 1]) break;
            run_task(order, global(order.tasks)[i], at, team.square());
          }
        }
        team.barrier();
      }
    }
  }
}

}  // namespace evoconv::cuda::kernels
