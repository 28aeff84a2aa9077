// The kernels of operations.h that work on maps.
#pragma once

#include "engine/cuda/kernels/steps.h"
#include "engine/cuda/operations.h"

namespace evoconv::cuda::kernels {

struct Spot {
  int image;
  int y;
  int x;
  int octet;
};

/// Gives each lane one octet of the maps.
template <class Visit>
EVOCONV_DEVICE void for_each_spot(const Maps& maps, int images, int warp, Visit visit) {
  for (const int lane : lanes()) {
    const int place = warp * kLanes + lane;
    if (place >= maps.size(images)) continue;
    const int pixel = place / maps.octets();
    const int row = pixel / maps.shape.width;
    visit(Spot{row / maps.shape.height, row % maps.shape.height, pixel % maps.shape.width, place % maps.octets()},
          place, lane);
  }
}

EVOCONV_DEVICE void run(const LoadImages& op, int warp) {
  for_each_spot(op.maps, op.cursor.images(), warp, [&](const Spot& at, int place, int /*lane*/) {
    const Picture picture(op.pixels, op.cursor.feed, *op.cursor.step, at.image);
    Eight values{};
    for_eight([&](int i) {
      const int channel = at.octet * kOctet + i;
      if (channel < op.maps.shape.channels) values[i] = picture.at(op.first_channel + channel, at.y, at.x);
    });
    op.maps.data[place] = pack(values);
  });
}

/// A pooling's windows, for one octet of one image.
class Windows {
 public:
  EVOCONV_DEVICE Windows(const PoolEdge& edge, const Spot& at)
      : rows{nullptr, edge.window.y, edge.target.shape.height},
        columns{nullptr, edge.window.x, edge.target.shape.width},
        channels(std::min(edge.source.shape.channels, edge.target.shape.channels) - at.octet * kOctet),
        edge_(edge),
        at_(at) {
    if (edge.first_window == kNone) return;
    const Feed& feed = edge.cursor.feed;
    rows.windows = feed.windows_of(*edge.cursor.step, feed.shards.of(at.image)) + edge.first_window;
    columns.windows = rows.windows + rows.count;
  }

  /// Calls `visit(source values, place)` for the window behind a pixel of the target.
  template <class Visit>
  EVOCONV_DEVICE void for_each(int row, int column, Visit visit) const {
    const Window down = rows[row];
    const Window across = columns[column];
    for (int y = down.begin; y < down.end; ++y) {
      for (int x = across.begin; x < across.end; ++x)
        visit(unpack(edge_.source.at(at_.image, y, x, at_.octet)), y * edge_.source.shape.width + x);
    }
  }

  [[nodiscard]] EVOCONV_DEVICE Maxima maxima(int row, int column) const {
    Maxima maxima(rows[row].begin * edge_.source.shape.width + columns[column].begin);
    for_each(row, column, [&](const Eight& values, int place) { maxima.offer(values, place); });
    return maxima;
  }

  /// Scales the values of the channels that both ends have, and adds them to what is there or replaces it.
  EVOCONV_DEVICE void deliver(const Eight& values, Octet& destination) const {
    const float factor = (edge_.scale != nullptr ? *edge_.scale : 1) * share();
    Eight sums = edge_.adds ? unpack(destination) : Eight{};
    for_eight([&](int i) { sums[i] += i < channels ? factor * values[i] : 0; });
    destination = pack(sums);
  }

  [[nodiscard]] EVOCONV_DEVICE float share() const {
    return edge_.is_max ? 1 : 1 / static_cast<float>(edge_.window.y * edge_.window.x);
  }

  Axis rows;
  Axis columns;
  int channels;  ///< that both ends have, from this octet on

 private:
  const PoolEdge& edge_;
  const Spot& at_;
};

EVOCONV_DEVICE void run(const Pool& op, int warp) {
  for_each_spot(op.target, op.cursor.images(), warp, [&](const Spot& at, int place, int /*lane*/) {
    const Windows windows(op, at);
    Eight pooled{};
    if (op.is_max) {
      pooled = windows.maxima(at.y, at.x).values;
    } else if (windows.channels > 0) {
      windows.for_each(at.y, at.x,
                       [&](const Eight& values, int /*place*/) { for_eight([&](int i) { pooled[i] += values[i]; }); });
    }
    windows.deliver(pooled, op.target.data[place]);
  });
}

EVOCONV_DEVICE void run(const Unpool& op, int warp) {
  PerLane<float> scale_change{};
  for_each_spot(op.source, op.cursor.images(), warp, [&](const Spot& at, int place, int lane) {
    const Windows windows(op, at);
    const Window rows = windows.rows.over(at.y);
    const Window columns = windows.columns.over(at.x);
    const int own = at.y * op.source.shape.width + at.x;
    Eight sums{};
    for (int y = rows.begin; y < rows.end && windows.channels > 0; ++y) {
      for (int x = columns.begin; x < columns.end; ++x) {
        const Eight change = unpack(op.target.at(at.image, y, x, at.octet));
        const Maxima maxima = op.is_max ? windows.maxima(y, x) : Maxima(own);
        for_eight([&](int i) { sums[i] += maxima.places[i] == own ? change[i] : 0; });
      }
    }
    if (op.change.data != nullptr) windows.deliver(sums, op.change.data[place]);
    if (op.scale == nullptr) return;
    const Eight values = unpack(op.source.data[place]);
    for_eight([&](int i) { scale_change[lane] += windows.share() * sums[i] * values[i]; });
  });
  if (op.scale == nullptr) return;
  const float total = warp_sum(scale_change);
  for (const int lane : lanes()) {
    if (lane == 0) op.scale_partials[warp] = total;
  }
}

/// A warp's part of a NodeSweep.
class Chunk {
 public:
  /// Until their moments are found, `normalises` must be false.
  EVOCONV_DEVICE Chunk(const NodeSweep& op, int warp, bool normalises)
      : op_(op),
        octet_(warp % op.sum.octets()),
        chunk_(warp / op.sum.octets() % op.chunks()),
        shard_(warp / op.sum.octets() / op.chunks()) {
    const int channels = op.sum.shape.channels;
    for_eight([&](int i) {
      const int channel = octet_ * kOctet + i;
      biases_[i] = channel < channels && op.rule.bias != kNone ? op.parameters.weights[op.rule.bias + channel] : 0;
      if (channel >= channels || !normalises) return;
      const Moments* moments = op.moments != nullptr ? op.moments + shard_ * channels + channel : nullptr;
      channels_[i] = channel_of(op.rule, op.parameters.weights, channel, moments);
    });
  }

  /// Calls `visit(sum, place, lane)`.
  template <class Visit>
  EVOCONV_DEVICE void for_each(Visit visit) const {
    const int first = op_.shards.start(shard_) * op_.sum.pixels() + chunk_ * kPixelsInChunk;
    const int end = std::min(first + kPixelsInChunk, op_.shards.start(shard_ + 1) * op_.sum.pixels());
    for (const int lane : lanes()) {
      for (int pixel = first + lane; pixel < end; pixel += kLanes) {
        const int place = pixel * op_.sum.octets() + octet_;
        Eight sum = unpack(op_.sum.data[place]);
        for_eight([&](int i) { sum[i] += biases_[i]; });
        visit(sum, place, lane);
      }
    }
  }

  [[nodiscard]] EVOCONV_DEVICE auto channels() const {
    return [this](int i) -> const Channel& { return channels_[i]; };
  }

  EVOCONV_DEVICE void store_partials(int which, const PerLane<Eight>& sums) const {
    for_eight([&](int i) {
      PerLane<float> terms;
      for (const int lane : lanes()) terms[lane] = sums[lane][i];
      const float total = warp_sum(terms);
      const int channel = octet_ * kOctet + i;
      for (const int lane : lanes()) {
        if (lane == 0 && channel < op_.sum.shape.channels) op_.partials_of(which, channel, shard_)[chunk_] = total;
      }
    });
  }

 private:
  const NodeSweep& op_;
  int octet_;
  int chunk_;
  int shard_;
  Eight biases_;
  Channel channels_[kOctet];
};

/// `terms(sum, place, values)` sets the values and returns their factors. Both values and products are summed.
template <class Terms>
EVOCONV_DEVICE void measure(const Chunk& chunk, Terms terms) {
  PerLane<Eight> firsts{};
  PerLane<Eight> seconds{};
  chunk.for_each([&](const Eight& sum, int place, int lane) {
    Eight values;
    const Eight factors = terms(sum, place, values);
    for_eight([&](int i) {
      firsts[lane][i] += values[i];
      seconds[lane][i] += values[i] * factors[i];
    });
  });
  chunk.store_partials(0, firsts);
  chunk.store_partials(1, seconds);
}

EVOCONV_DEVICE void run(const Measure& op, int warp) {
  measure(Chunk(op, warp, false),
          [&](const Eight& sum, int /*place*/, Eight& values) { return values = norm_input(op.rule, sum); });
}

EVOCONV_DEVICE void run(const MeasureChange& op, int warp) {
  const Chunk chunk(op, warp, true);
  measure(chunk, [&](const Eight& sum, int place, Eight& change) {
    change = unpack(op.change[place]);
    return back_to_norm(op.rule, sum, chunk.channels(), change);
  });
}

EVOCONV_DEVICE void run(const Activate& op, int warp) {
  const Chunk chunk(op, warp, true);
  chunk.for_each([&](const Eight& sum, int place, int /*lane*/) {
    op.value[place] = pack(value_of(op.rule, sum, chunk.channels()));
  });
}

EVOCONV_DEVICE void run(const Deactivate& op, int warp) {
  const Chunk chunk(op, warp, true);
  PerLane<Eight> biases{};
  chunk.for_each([&](const Eight& sum, int place, int lane) {
    Eight change = unpack(op.change[place]);
    back_to_sum(op.rule, sum, chunk.channels(), change);
    op.change[place] = pack(change);
    for_eight([&](int i) { biases[lane][i] += change[i]; });
  });
  if (op.rule.bias != kNone) chunk.store_partials(0, biases);
}

EVOCONV_DEVICE void run(const FindMoments& op, int channel) {
  for (int shard = 0; shard < op.shards.count; ++shard) {
    const auto total = [&](int which) {
      return sum_over(op.chunks(), [&](int i) { return op.partials_of(which, channel, shard)[i]; });
    };
    const Sums sums{total(0), total(1), static_cast<float>(op.shards.size(shard) * op.sum.pixels())};
    Moments& moments = op.moments[shard * op.sum.shape.channels + channel];
    for (const int lane : lanes()) {
      if (lane != 0) continue;
      if (op.of_change) {
        moments.mean_change = sums.first / sums.count;
        moments.mean_unit_change = sums.second / sums.count;
        sums.report_change(op.rule, channel, op.parameters.gradient);
      } else {
        moments = sums.moments();
        sums.report(op.rule, channel, op.shards, shard, op.parameters.gradient);
      }
    }
  }
}

EVOCONV_DEVICE void run(const Logits& op, int warp) {
  for_each_spot(op.maps, op.cursor.images(), warp, [&](const Spot& at, int place, int /*lane*/) {
    float* logits = op.cursor.feed.logits_of(*op.cursor.step, at.image) + op.first_logit + at.octet * kOctet;
    Eight values = op.is_backward ? Eight{} : unpack(op.maps.data[place]);
    for_eight([&](int i) {
      if (at.octet * kOctet + i >= op.maps.shape.channels) return;
      if (op.is_backward) {
        values[i] = logits[i];
      } else {
        logits[i] = values[i];
      }
    });
    if (op.is_backward) op.maps.data[place] = pack(values);
  });
}

}  // namespace evoconv::cuda::kernels
