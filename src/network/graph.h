#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <variant>
#include <vector>

#include "base/shape.h"

namespace evoconv {

/// Names weights for as long as a search lasts. Strategies derive ids from innovation numbers.
using Id = std::int64_t;

enum class Role : std::uint8_t { input, hidden, output };
constexpr auto names_of(Role /*tag*/) { return std::array{"input", "hidden", "output"}; }

enum class Norm : std::uint8_t { none, before_activation, after_activation };
constexpr auto names_of(Norm /*tag*/) { return std::array{"none", "before_activation", "after_activation"}; }

inline constexpr double kNormEpsilon = 1e-5;

/// min(x * gate, cap). The gate is `leak` below zero and 1 above, or with a knee clamp(1/2 + x / (2 knee), leak, 1),
/// which for 3 and no leak is hard-swish. The default changes nothing.
struct Activation {
  float leak = 1;
  float cap = std::numeric_limits<float>::max();
  float knee = 0;

  [[nodiscard]] double gate(double x) const;
  bool operator==(const Activation&) const = default;
};

inline constexpr Activation kRelu{.leak = 0};

/// The sum of the incoming edges and a bias, then batch norm and an activation in either order.
struct Node {
  Id id = 0;
  Role role = Role::hidden;
  Shape shape{};
  int first_channel = 0;  ///< of the image, for an input node
  bool bias = false;
  Norm norm = Norm::none;
  Activation activation{};
  std::optional<Id> shared_bias{};  ///< names the bias, if other nodes have it too

  [[nodiscard]] Id bias_id() const { return shared_bias.value_or(id); }

  /// Whether the node's value is just the sum of its edges.
  [[nodiscard]] bool is_plain() const { return !bias && norm == Norm::none && activation == Activation(); }
  bool operator==(const Node&) const = default;
};

struct Extent {
  int y = 1;
  int x = 1;

  [[nodiscard]] int area() const { return y * x; }
  bool operator==(const Extent&) const = default;
};

/// A cross-correlation with zero padding. A dense layer is one whose kernel is as large as its input.
struct Convolution {
  Extent kernel{};
  Extent stride{};
  Extent padding{0, 0};
  int groups = 1;

  bool operator==(const Convolution&) const = default;
};

enum class PoolKind : std::uint8_t { max, average, fractional_max };
constexpr auto names_of(PoolKind /*tag*/) { return std::array{"max", "average", "fractional_max"}; }

/// Windows tile the source. Global pooling is a window as large as the input; a fractional pooling ignores `window`.
struct Pooling {
  PoolKind kind = PoolKind::max;
  Extent window{};
  bool scaled = false;  ///< by one trained weight
  int overlap = 0;      ///< of a fractional pooling: each window reaches this far into the next

  bool operator==(const Pooling&) const = default;
};

/// Passes on the channels that both ends have.
struct Identity {
  bool operator==(const Identity&) const = default;
};

struct Edge {
  int from = 0;  ///< index into Graph::nodes
  int to = 0;
  std::variant<Convolution, Pooling, Identity> operation;
  Id weights = 0;  ///< edges with the same id share their filter

  [[nodiscard]] const Convolution* convolution() const { return std::get_if<Convolution>(&operation); }
  [[nodiscard]] const Pooling* pooling() const { return std::get_if<Pooling>(&operation); }
  bool operator==(const Edge&) const = default;
};

/// Pixels in 0..1 become (pixel - mean) / deviation, and then get a border of zeros.
struct Input {
  Shape image{};
  std::vector<float> mean{};
  std::vector<float> deviation{};
  int padding = 0;

  [[nodiscard]] Shape padded(int channels) const {
    return {channels, image.height + 2 * padding, image.width + 2 * padding};
  }
  bool operator==(const Input&) const = default;
};

/// An input that takes pixels as they are.
Input plain_input(const Shape& image);

/// The structure of a network. Edges run from earlier nodes to later ones. The channels of the output nodes, which
/// are 1x1, are the logits.
struct Graph {
  Input input;
  std::vector<Node> nodes;
  std::vector<Edge> edges;

  /// Returns the node's index.
  int add(const Node& node);
  [[nodiscard]] int classes() const;
  [[nodiscard]] const Shape& source(const Edge& edge) const { return nodes[edge.from].shape; }
  [[nodiscard]] const Shape& target(const Edge& edge) const { return nodes[edge.to].shape; }
  /// For each node, the indices of the edges that end there.
  [[nodiscard]] std::vector<std::vector<int>> incoming() const;
  bool operator==(const Graph&) const = default;
};

/// The convolution between any two map sizes: unpadded on an axis that shrinks, and full on one that grows.
Convolution bridge(const Shape& source, const Shape& target);

/// Throws InputError unless every engine can run the graph.
void validate(const Graph& graph);

}  // namespace evoconv
