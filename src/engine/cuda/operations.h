// The kernels that stand between cuDNN's convolutions. Each is launched with `warps()` warps that share nothing.
#pragma once

#include <cstdint>
#include <variant>

#include "base/arithmetic.h"
#include "engine/cuda/feed.h"

namespace evoconv::cuda {

inline constexpr int kOctet = 8;

/// bf16 values as [image][row][column][channel], with zeros in the channels that fill the last octet.
struct Maps {
  Octet* data = nullptr;
  Shape shape{};

  [[nodiscard]] constexpr int octets() const { return divide_up(shape.channels, kOctet); }
  [[nodiscard]] constexpr int pixels() const { return shape.height * shape.width; }
  [[nodiscard]] constexpr int size(int images) const { return images * pixels() * octets(); }
  [[nodiscard]] constexpr Octet& at(int image, int y, int x, int octet) const {
    return data[((image * shape.height + y) * shape.width + x) * octets() + octet];
  }
};

/// A CUDA graph replays one step with the same arguments, so the step's number is in device memory.
struct Cursor {
  Feed feed{};
  int* step = nullptr;

  [[nodiscard]] constexpr int images() const { return feed.shards.batch; }
};

constexpr int warps_for(int threads) { return divide_up(threads, kLanes); }

struct LoadImages {
  Cursor cursor;
  Pixels pixels;
  Maps maps;
  int first_channel = 0;

  [[nodiscard]] constexpr int warps() const { return warps_for(maps.size(cursor.images())); }
};

/// A pooling, or an identity as an average of one.
struct PoolEdge {
  Cursor cursor;
  Maps source;
  Maps target;
  Extent window;
  int first_window = kNone;  ///< in the feed, if the pooling is fractional
  bool is_max = false;
  const float* scale = nullptr;
  bool adds = false;  ///< to what is there
};

struct Pool : PoolEdge {
  [[nodiscard]] constexpr int warps() const { return warps_for(target.size(cursor.images())); }
};

/// `target` is the target's gradient.
struct Unpool : PoolEdge {
  Maps change;                      ///< of the source, or none
  float* scale_partials = nullptr;  ///< one for each warp

  [[nodiscard]] constexpr int warps() const { return warps_for(source.size(cursor.images())); }
};

inline constexpr int kPixelsInChunk = 8 * kLanes;

/// Sweeps over a node, in which a warp takes one octet of channels in a chunk of one shard's pixels.
struct NodeSweep {
  Shards shards;
  NodeRule rule;
  Parameters parameters;
  Maps sum;
  Octet* value = nullptr;
  Octet* change = nullptr;
  Moments* moments = nullptr;  ///< [shard][channel], or none if the running statistics apply
  float* partials = nullptr;   ///< [2][channel][shard][chunk]

  [[nodiscard]] constexpr int chunks() const { return divide_up(shards.largest() * sum.pixels(), kPixelsInChunk); }
  [[nodiscard]] constexpr int warps() const { return shards.count * chunks() * sum.octets(); }
  [[nodiscard]] constexpr float* partials_of(int which, int channel, int shard) const {
    return partials + ((which * sum.shape.channels + channel) * shards.count + shard) * chunks();
  }
};

struct Measure : NodeSweep {};
struct Activate : NodeSweep {};
struct MeasureChange : NodeSweep {};
/// Leaves the bias's gradient in the first partials.
struct Deactivate : NodeSweep {};

struct FindMoments : NodeSweep {
  bool of_change = false;

  [[nodiscard]] constexpr int warps() const { return sum.shape.channels; }
};

/// totals[i] += the sum of row i of the partials.
struct AddUp {
  const float* partials = nullptr;
  int length = 0;
  float* totals = nullptr;
  int rows = 0;

  [[nodiscard]] constexpr int warps() const { return rows; }
};

/// Copies an output node's values to the logits, or the logits' gradient to the node's.
struct Logits {
  Cursor cursor;
  Maps maps;
  int first_logit = 0;
  bool is_backward = false;

  [[nodiscard]] constexpr int warps() const { return warps_for(maps.size(cursor.images())); }
};

struct Loss {
  Cursor cursor;
  const int* labels = nullptr;

  [[nodiscard]] constexpr int warps() const { return warps_for(cursor.images()); }
};

struct Tap {
  int weight = 0;
  int place = 0;  ///< among the bf16 filters that cuDNN reads
};

/// Rounds filters to bf16 in cuDNN's order, or adds their gradients back. No weight may be added to twice.
struct MoveFilters {
  const Tap* taps = nullptr;
  int count = 0;
  float* flat = nullptr;
  std::uint16_t* packed = nullptr;
  bool is_backward = false;

  [[nodiscard]] constexpr int warps() const { return warps_for(count); }
};

struct Update {
  Cursor cursor;
  Parameters parameters;

  [[nodiscard]] constexpr int warps() const { return warps_for(parameters.size / kWeightsInLane); }
};

/// A row of one of Muon's filters.
struct MuonRow {
  int offset = 0;
  int length = 0;
  int first_row = 0;  ///< of its filter, among all
  int rows = 0;
};

/// First sums each row's squares. Then gives each filter's direction the norm 1, and each row of weights that on
/// average.
struct MuonNorms {
  Parameters parameters;
  const MuonRow* rows = nullptr;
  int count = 0;
  float* squares = nullptr;  ///< [row][direction, weights]
  bool scales = false;

  [[nodiscard]] constexpr int warps() const { return count; }
};

struct Matrix {
  float* data = nullptr;
  int row_pitch = 0;
  int column_pitch = 1;

  [[nodiscard]] constexpr float& at(int row, int column) const { return data[row * row_pitch + column * column_pitch]; }
  [[nodiscard]] constexpr Matrix transposed() const { return {data, column_pitch, row_pitch}; }
};

inline constexpr int kProductTile = 16;

/// result = factor left right + addend_factor addend + diagonal I. The addend is laid out as the result.
struct Product {
  Matrix left;
  Matrix right;
  Matrix result;
  int rows = 0;
  int depth = 0;
  int columns = 0;
  float factor = 1;
  float* addend = nullptr;
  float addend_factor = 0;
  float diagonal = 0;
  bool is_step = false;  ///< the product is multiplied by Muon's rate, and the result decays

  [[nodiscard]] constexpr int tiles() const { return divide_up(rows, kProductTile) * divide_up(columns, kProductTile); }
};

struct Products {
  Cursor cursor;
  const Product* products = nullptr;
  int count = 0;
  int most_tiles = 0;

  [[nodiscard]] constexpr int warps() const { return count * most_tiles; }
};

struct NextStep {
  int* step = nullptr;

  [[nodiscard]] static constexpr int warps() { return 1; }
};

using Operation = std::variant<LoadImages, Pool, Unpool, Measure, Activate, MeasureChange, Deactivate, FindMoments,
                               AddUp, Logits, Loss, MoveFilters, Update, MuonNorms, Products, NextStep>;

}  // namespace evoconv::cuda
