// The tasks that sweep over a node: two rows of one tile, for one pack of images.
#pragma once

#include "engine/cuda/kernels/products.h"
#include "engine/cuda/kernels/steps.h"

namespace evoconv::cuda::kernels {

class Sweep {
 public:
  EVOCONV_DEVICE Sweep(const Order& order, const Task& task, const Position& at)
      : order_(order), task_(task), at_(at), node_(global(order.nodes)[task.item]) {}

  EVOCONV_DEVICE void load() const {
    const Patch patch = locate();
    const Task task = task_;
    const int channel = node_.channel;
    patch.fill(node_.value, node_.turned_value, [&](int row, int slot, int lane) {
      Eight pixels{};
      EVOCONV_UNROLL
      for (int first = 0; first < 4; first += 2) {
        const int image = slot * kTile + image_of(lane, first);
        if (image >= patch.images) continue;
        const Picture picture(order_.pixels, order_.feed, at_.step, at_.first_image + task.pack * kPack + image);
        EVOCONV_UNROLL
        for (int j = 0; j < 4; ++j) {
          const int i = first + j % 2 + j / 2 * 4;
          pixels[i] = picture.at(channel, task.row + row, task.tile * kTile + column_of(lane, i));
        }
      }
      return pack(pixels);
    });
  }

  /// Adds up the links, into the node's sum or into the gradient of its value.
  EVOCONV_DEVICE void gather(bool is_forward) const {
    TileSums sums{};
    for (int i = task_.first_link; i < task_.end_link; ++i) {
      const Link link = global(order_.links)[i];
      if (link.direction != 0) {
        add_convolution(order_, task_, link, std::min(columns(), int{kTile}), sums);
      } else {
        add_dense(order_, task_, link, node_.grid, sums);
      }
    }
    if (is_forward && node_.rule.bias != kNone) add_bias(sums);
    if (node_.first_logit != kNone) exchange_logits(sums, is_forward);
    const int plane = is_forward ? node_.sum : node_.change;
    const Patch patch = locate();
    for_eight([&](int i) {
      const int row = i / kSlots;
      const int slot = i % kSlots;
      if (row >= patch.rows) return;
      for (const int lane : lanes())
        patch.at(plane, row, slot, lane) = patch.kept(sums.values[row][slot][lane], slot, lane);
    });
  }

  // What follows reads a lane's own octets, so it needs no barrier after `gather`. Going through the cache keeps these
  // loops rolled, and the sums out of their registers.

  EVOCONV_DEVICE void measure() const {
    const NodeRule rule = node_.rule;
    const Patch patch = locate();
    const int sum = node_.sum;
    add_partials(patch, [&](int row, int slot, int lane, float& first, float& second) {
      const Eight values = norm_input(rule, unpack(patch.at(sum, row, slot, lane)));
      for_eight([&](int i) {
        first += values[i];
        second += values[i] * values[i];
      });
    });
  }

  EVOCONV_DEVICE void finish_value() const {
    const NodeRule rule = node_.rule;
    const bool measures = rule.norm != Norm::none && order_.feed.is_training;
    const Sums sums = measures ? total() : Sums{0, 0, 1};
    const Moments moments = sums.moments();
    Channel channel = channel_of(rule, order_.parameters.weights, 0, nullptr);
    if (measures) static_cast<Moments&>(channel) = moments;
    const Patch patch = locate();
    const int sum = node_.sum;
    patch.fill(node_.value, node_.turned_value, [&](int row, int slot, int lane) {
      return patch.kept(value_of(rule, unpack(patch.at(sum, row, slot, lane)), Every{channel}), slot, lane);
    });
    for (const int lane : lanes()) {
      if (!measures || task_.part != 0 || lane != 0) continue;
      order_.moments[task_.item] = moments;
      sums.report(rule, 0, order_.feed.shards, at_.shard, order_.parameters.gradient);
    }
  }

  EVOCONV_DEVICE void measure_change() const {
    const NodeRule rule = node_.rule;
    const Channel channel = channel_of(rule, order_.parameters.weights, 0, order_.moments + task_.item);
    const Patch patch = locate();
    const int sum = node_.sum;
    const int plane = node_.change;
    add_partials(patch, [&](int row, int slot, int lane, float& first, float& second) {
      Eight change = unpack(patch.at(plane, row, slot, lane));
      const Eight units = back_to_norm(rule, unpack(patch.at(sum, row, slot, lane)), Every{channel}, change);
      for_eight([&](int i) {
        first += change[i];
        second += change[i] * units[i];
      });
    });
  }

  EVOCONV_DEVICE void finish_change() const {
    const NodeRule rule = node_.rule;
    const Sums sums = rule.norm != Norm::none ? total() : Sums{0, 0, 1};
    Channel channel = channel_of(rule, order_.parameters.weights, 0, order_.moments + task_.item);
    channel.mean_change = sums.first / sums.count;
    channel.mean_unit_change = sums.second / sums.count;
    PerLane<float> bias{};
    const Patch patch = locate();
    const int sum = node_.sum;
    const int plane = node_.change;
    patch.fill(plane, node_.turned_change, [&](int row, int slot, int lane) {
      Eight change = unpack(patch.at(plane, row, slot, lane));
      back_to_sum(rule, unpack(patch.at(sum, row, slot, lane)), Every{channel}, change);
      const Octet octet = patch.kept(change, slot, lane);
      if (rule.bias != kNone) for_eight([&](int i) { bias[lane] += unpack(octet)[i]; });
      return octet;
    });
    const float bias_total = rule.bias != kNone ? warp_sum(bias) : 0;
    for (const int lane : lanes()) {
      if (lane != 0) continue;
      partial(task_.part).bias = bias_total;
      if (rule.norm != Norm::none && task_.part == 0) sums.report_change(rule, 0, order_.parameters.gradient);
    }
  }

  /// Of the whole node, or of one tile of a vector.
  EVOCONV_DEVICE void add_bias_gradient() const {
    float* gradient = order_.parameters.gradient + node_.rule.bias;
    const float total = node_.is_vector ? 0 : sum_over(node_.partials, [&](int i) { return partial(i).bias; });
    for (const int lane : lanes()) {
      if (lane >= (node_.is_vector ? std::min(columns(), int{kTile}) : 1)) continue;
      const int column = task_.tile * kTile + lane;
      float sum = total;
      for (int i = 0; node_.is_vector && i < 8 * order_.packs; ++i) {
        const int place = turned_place(node_.grid, i / 8, 0, column, i / 4 % 2, i % 4);
        const Eight change = unpack(global(order_.planes)[node_.turned_change + place]);
        for_eight([&](int j) { sum += change[j]; });
      }
      gradient[column] += sum;
    }
  }

 private:
  /// All of a map's values are of one channel.
  struct Every {
    const Channel& channel;
    EVOCONV_DEVICE const Channel& operator()(int /*value*/) const { return channel; }
  };

  [[nodiscard]] EVOCONV_DEVICE Patch locate() const { return {order_, task_, node_.grid, at_}; }
  [[nodiscard]] EVOCONV_DEVICE int columns() const { return node_.grid.width - task_.tile * kTile; }
  [[nodiscard]] EVOCONV_DEVICE Partial& partial(int i) const { return order_.partials[node_.first_partial + i]; }

  template <class Add>
  EVOCONV_DEVICE void add_partials(const Patch& patch, Add add) const {
    PerLane<float> firsts{};
    PerLane<float> seconds{};
    for (const int lane : lanes()) {
      EVOCONV_ROLLED
      for (int row = 0; row < patch.rows; ++row) {
        EVOCONV_UNROLL
        for (int slot = 0; slot < kSlots; ++slot) add(row, slot, lane, firsts[lane], seconds[lane]);
      }
    }
    const Partial sums{warp_sum(firsts), warp_sum(seconds)};
    for (const int lane : lanes()) {
      if (lane == 0) partial(task_.part) = sums;
    }
  }

  [[nodiscard]] EVOCONV_DEVICE Sums total() const {
    return {sum_over(node_.partials, [&](int i) { return partial(i).first; }),
            sum_over(node_.partials, [&](int i) { return partial(i).second; }),
            static_cast<float>(at_.images) * static_cast<float>(node_.grid.height * node_.grid.width)};
  }

  EVOCONV_DEVICE void add_bias(TileSums& sums) const {
    const float* biases = order_.parameters.weights + node_.rule.bias;
    for (const int lane : lanes()) {
      for_eight([&](int i) {
        const int column = std::min(task_.tile * kTile + column_of(lane, i), node_.grid.width - 1);
        const float bias = biases[node_.is_vector ? column : 0];
        for_eight([&](int j) { sums.values[j / kSlots][j % kSlots][lane][i] += bias; });
      });
    }
  }

  /// Writes the logits before they are rounded, or reads their gradient.
  EVOCONV_DEVICE void exchange_logits(TileSums& sums, bool is_forward) const {
    const Patch patch = locate();
    const int classes = order_.feed.classes;
    float* logits =
        order_.feed.logits_of(at_.step, at_.first_image + task_.pack * kPack) + node_.first_logit + task_.tile * kTile;
    EVOCONV_UNROLL
    for (int slot = 0; slot < kSlots; ++slot) {
      for (const int lane : lanes()) {
        for_eight([&](int i) {
          const int image = slot * kTile + image_of(lane, i);
          if (image >= patch.images || column_of(lane, i) >= patch.columns) return;
          float& logit = logits[image * classes + column_of(lane, i)];
          float& sum = sums.values[0][slot][lane][i];
          if (is_forward) {
            logit = sum;
          } else {
            sum = logit;
          }
        });
      }
    }
  }

  const Order& order_;
  const Task& task_;
  const Position& at_;
  const MapNode& node_;
};

}  // namespace evoconv::cuda::kernels
