// The plan that the many-network kernel walks: phases between barriers, each a list of tasks for one warp.
//
// A plane holds one map of bf16 values as [pack of 64 images][row][tile of 16 columns][slot][lane] octets. In a plain
// plane a slot is 16 images as a tensor core takes them: value i of a lane is image lane / 4 + (i & 2) * 4 in column
// lane % 4 * 2 + (i & 1) + (i & 4) * 2. Gradients of filters sum over images, and pools gather columns, so these use a
// turned plane. There, a lane's octet in a slot is eight images of the column lane / 4 + slot % 2 * 8.
// Columns and images beyond the last are zero. The channels of a 1x1 node are the columns of one row.
#pragma once

#include <cstdint>

#include "engine/cuda/feed.h"

namespace evoconv::cuda {

inline constexpr int kTile = 16;
inline constexpr int kPack = 64;
inline constexpr int kSlots = 4;
inline constexpr int kTileOctets = kSlots * kLanes;
/// Rows of a map, or of a filter, in one task.
inline constexpr int kTaskRows = 2;
inline constexpr int kWeightsInTask = 4 * kLanes * kWeightsInLane;
inline constexpr int kWarpsInBlock = 16;

struct Grid {
  int height = 1;
  int width = 1;

  [[nodiscard]] constexpr int tiles() const { return (width + kTile - 1) / kTile; }
  /// From the start of a plane, in octets.
  [[nodiscard]] constexpr int at(int pack, int row, int tile) const {
    return ((pack * height + row) * tiles() + tile) * kTileOctets;
  }
};

/// One channel of the input, or a node. Planes are places in Order::planes, or kNone.
struct MapNode {
  Grid grid{};
  NodeRule rule{};
  int sum = kNone;
  int value = kNone;
  int turned_value = kNone;
  int change = kNone;
  int turned_change = kNone;  ///< takes the place of `sum`
  int channel = 0;            ///< of the image
  int first_logit = kNone;
  int first_partial = 0;
  int partials = 0;  ///< one for each task of a sweep
  bool is_vector = false;
};

/// Sums over one task's values.
struct Partial {
  float first = 0;
  float second = 0;
  float bias = 0;
};

/// A plane times some weights.
struct Link {
  int plane = 0;
  Grid grid{};
  int weight = 0;
  int direction = 0;  ///< from one tap of a filter to the next: 1, or -1 on the way back. A dense layer has 0.
  Extent kernel{};
  Extent padding{};
  Extent source_pitch{};  ///< of a dense layer's weights, for a row and a column of this plane
  Extent target_pitch{};
};

/// A fractional max pooling. Its scale is a link with a 1x1 filter.
struct MapPool {
  int source = 0;  ///< a node
  int target = 0;
  int first_window = 0;
  int pooled = kNone;
  int turned_pooled = kNone;
  int winners = kNone;  ///< two turned planes' worth, for the 32-bit place of each maximum
  int spread = kNone;   ///< the target's gradient, at the winners' places
};

enum class TaskKind : std::uint8_t {
  load,
  pool,
  forward,
  normalise,
  loss,
  backward,
  denormalise,
  unpool,
  filter_gradient,
  dense_gradient,
  bias_gradient,
  update,
};

struct alignas(16) Task {
  TaskKind kind = TaskKind::load;
  int item = 0;  ///< a node or a pool
  int pack = 0;
  int row = 0;
  int tile = 0;
  int first_link = 0;
  int end_link = 0;
  /// A sweep's partial, a pool's half of the pack, a filter's first tap, a dense layer's tile of units, or the first
  /// image or weight.
  int part = 0;
};

/// Some steps of one network.
struct alignas(16) Order {
  const MapNode* nodes = nullptr;
  const Link* links = nullptr;
  const MapPool* pools = nullptr;
  const Task* tasks = nullptr;
  const int* phase_starts = nullptr;
  Octet* planes = nullptr;
  Partial* partials = nullptr;
  Moments* moments = nullptr;  ///< by node
  Pixels pixels{};
  Feed feed{};
  Parameters parameters{};
  int shard_phases = 0;  ///< the last shard is followed by one more, which updates the weights
  int packs = 0;
  int steps = 0;
};

/// Lies in host memory that the device reaches, so that the host sees an order end while others of its launch go on.
struct Ticket {
  Order order{};
  std::uint64_t nanoseconds = 0;  ///< that the order took; zero until it has ended
};

}  // namespace evoconv::cuda
