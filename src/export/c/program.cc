#include "export/c/program.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"
#include "export/folding.h"
#include "export/int8.h"
#include "network/footprint.h"
#include "network/pool_windows.h"

namespace evoconv::device {
namespace {

#include "export/c/int8.inc"
#include "export/c/runtime.inc"

static_assert(sizeof(Step) == kDeviceStepBytes && sizeof(Term) == kDeviceTermBytes);

/// Sides are at most kMaxSide.
std::int16_t narrow(int value) { return static_cast<std::int16_t>(value); }

class Compiler {
 public:
  Compiler(const Model& model, bool in_int8)
      : model_(model),
        graph_(model.network.graph),
        in_int8_(in_int8),
        unit_(in_int8 ? one : 1),
        offsets_(graph_.nodes.size()) {}

  Program compile() && {
    const DevicePlan plan = plan_device(graph_);
    program_.arena = plan.arena;
    for (const DeviceStep& planned : plan.steps) add_step(planned);
    return std::move(program_);
  }

 private:
  [[nodiscard]] Grid grid(const Node& node) const {
    return in_int8_ && node.role != Role::output ? grid_of(model_, node)
                                                 : Grid{0, std::vector<double>(node.shape.channels, 1)};
  }

  void add_constant(double value) {
    constexpr double kLargest = std::numeric_limits<std::int32_t>::max();
    program_.constants.push_back(in_int8_ ? std::round(std::clamp(value, -kLargest, kLargest)) : value);
  }

  /// As whole numbers over a power of two, which is returned.
  std::int16_t add_factors(const std::vector<double>& factors) {
    constexpr int kBits = 29;
    double largest = 1e-9;
    for (const double factor : factors) largest = std::max(largest, std::abs(factor));
    const int shift = in_int8_ ? std::max(kBits - std::ilogb(largest), 0) : 0;
    for (const double factor : factors) add_constant(std::ldexp(factor, shift));
    return narrow(shift);
  }

  void add_step(const DeviceStep& planned) {
    const Node& node = graph_.nodes[planned.node];
    const auto [before, after] = fold(model_.network, node);
    const Grid own = grid(node);
    const auto [channels, height, width] = node.shape;
    const bool has_offsets = node.norm == Norm::after_activation;
    offsets_[planned.node] = static_cast<std::int32_t>(planned.offset);
    Step made{offsets_[planned.node],
              count_of(program_.constants),
              static_cast<std::int16_t>(node.role),
              narrow(height),
              narrow(width),
              narrow(channels),
              narrow(count_of(planned.terms)),
              narrow(own.zero),
              0,
              narrow(has_offsets ? 1 : 0),
              narrow(node.first_channel),
              narrow(graph_.input.padding)};
    const auto [leak, cap, knee] = node.activation;
    for (const double value : {1.0 * leak, knee > 0 ? 0.5 / knee : 0, 1.0 * cap}) add_constant(unit_ * value);
    for (const double shift : before.shift) add_constant(unit_ * shift);
    std::vector<double> factors(channels);
    std::ranges::transform(after.scale, own.steps, factors.begin(), std::divides());
    made.shift = add_factors(factors);
    for (int c = 0; c < channels; ++c) {
      if (node.role == Role::input) add_constant(unit_ * (in_int8_ ? 256 : 1) * before.scale[c] / 255);
      if (has_offsets) add_constant(unit_ * after.shift[c] / own.steps[c]);
    }
    program_.steps.push_back(made);
    for (const DeviceTerm& part : planned.terms) add_term(part, before.scale);
  }

  void add_term(const DeviceTerm& part, std::vector<double> factors) {
    const Edge& edge = *part.edge;
    const Shape& source = graph_.source(edge);
    const Grid from = grid(graph_.nodes[edge.from]);
    Term made{offsets_[edge.from],
              0,
              count_of(program_.constants),
              term_max,
              narrow(source.height),
              narrow(source.width),
              narrow(source.channels),
              narrow(from.zero),
              0,
              1,
              1,
              1,
              1,
              0,
              0,
              1,
              narrow(part.pool.y),
              narrow(part.pool.x)};
    std::vector<double> scales = edge.convolution() != nullptr ? add_filter(edge, made) : from.steps;
    scales.resize(factors.size());
    double common = unit_ * scale_of(model_.network, edge);
    if (const Pooling* pooling = edge.pooling()) {
      std::tie(made.kernel_y, made.kernel_x) = std::pair(narrow(pooling->window.y), narrow(pooling->window.x));
      if (pooling->kind == PoolKind::fractional_max) add_spans(edge, made);
      if (pooling->kind == PoolKind::average) {
        made.kind = term_average;
        common /= pooling->window.area();
      }
    }
    for (std::size_t c = 0; c < factors.size(); ++c) factors[c] *= common * scales[c];
    made.shift = add_factors(factors);
    program_.terms.push_back(made);
  }

  /// Returns each output channel's scale.
  std::vector<double> add_filter(const Edge& edge, Term& made) {
    const auto& [kernel, stride, padding, groups] = *edge.convolution();
    made.kind = term_convolution;
    made.weights = count_of(program_.weights);
    std::tie(made.kernel_y, made.kernel_x, made.stride_y, made.stride_x, made.padding_y, made.padding_x, made.groups) =
        std::tuple(narrow(kernel.y), narrow(kernel.x), narrow(stride.y), narrow(stride.x), narrow(padding.y),
                   narrow(padding.x), narrow(groups));
    const Tensor filter = model_.network.weights.at({WeightKind::filter, edge.weights});
    const ByteFilter bytes =
        in_int8_ ? quantise(model_, edge) : ByteFilter{{}, std::vector<double>(filter.shape[0], 1)};
    const std::size_t depth = filter.shape[1];
    const std::size_t taps = kernel.area();
    for (std::size_t row = 0; row < bytes.scales.size(); ++row) {
      double reach = 0;
      for (std::size_t i = 0; i < depth * taps; ++i) {
        const std::size_t at = (row * depth + i % depth) * taps + i / depth;
        reach += 255 * std::abs(program_.weights.emplace_back(in_int8_ ? 1.0 * bytes.values[at] : filter.values[at]));
      }
      if (in_int8_ && reach > std::numeric_limits<sum_t>::max())
        refuse("a filter of {} weights is too large for int8's 32-bit sums; export in float", depth * taps);
    }
    return bytes.scales;
  }

  void add_spans(const Edge& edge, Term& made) {
    made.kind = term_fractional;
    made.weights = count_of(program_.spans);
    const PoolWindows windows(graph_, edge);
    const auto add = [&](const PoolWindows::Span& span) {
      program_.spans.insert(program_.spans.end(), {narrow(span.begin), narrow(span.end)});
    };
    for (int y = 0; y < graph_.target(edge).height; ++y) add(windows.row(y));
    for (int x = 0; x < graph_.target(edge).width; ++x) add(windows.column(x));
  }

  const Model& model_;
  const Graph& graph_;
  bool in_int8_;
  double unit_;
  std::vector<std::int32_t> offsets_;
  Program program_;
};

}  // namespace

Program compile(const Model& model, bool in_int8) { return Compiler(model, in_int8).compile(); }

std::vector<float> run_in_int8(const Program& program, const Graph& graph, std::span<const std::uint8_t> image) {
  const std::vector<value_t> weights(program.weights.begin(), program.weights.end());
  const std::vector<constant_t> constants(program.constants.begin(), program.constants.end());
  const Tables net{program.steps.data(), program.terms.data(),    weights.data(),          constants.data(),
                   program.spans.data(), count_of(program.steps), graph.input.image.width, graph.input.image.channels};
  std::vector<value_t> arena(program.arena);
  std::vector<float> logits(graph.classes());
  run_network(&net, image.data(), arena.data(), logits.data());
  return logits;
}

}  // namespace evoconv::device
