#include <algorithm>

#include "base/arithmetic.h"
#include "export/export.h"
#include "export/folding.h"
#include "export/int8.h"
#include "export/onnx/builder.h"
#include "network/footprint.h"
#include "network/network_json.h"
#include "network/pool_windows.h"

namespace evoconv {
namespace {

using Ints = OnnxBuilder::Ints;

/// A node's maps, and what is still to be done to them. A convolution that can takes that into its filter.
struct Value {
  std::string name;
  Affine pending;
  std::string finished{};
};

class Translator {
 public:
  Translator(const Model& model, bool in_int8, onnx::GraphProto& out)
      : model_(model), graph_(model.network.graph), in_int8_(in_int8), onnx_(out) {}

  void translate(const std::string& input, const std::string& output) {
    std::vector<std::string> logits;
    for (const DeviceStep& step : plan_device(graph_).steps) {
      const Node& node = graph_.nodes[step.node];
      const auto [before, after] = fold(model_.network, node);
      Value value{
          node.role == Role::input ? standardise(input, node, before) : activate(sum(step, before), node.activation),
          after};
      if (in_int8_ && node.role != Role::output) value = round(value, grid_of(model_, node));
      if (node.role == Role::output) logits.push_back(finished(value));
      values_.emplace(step.node, std::move(value));
    }
    const std::string joined = logits.size() > 1 ? onnx_.add("Concat", logits, {{"axis", 1}}) : logits[0];
    onnx_.add("Softmax", {onnx_.add("Flatten", {joined})}, {}, output);
  }

 private:
  std::string apply(std::string name, const Affine& affine) {
    const Affine nothing(count_of(affine.scale));
    const Ints sides{std::ssize(affine.scale), 1, 1};
    if (affine.scale != nothing.scale) name = onnx_.add("Mul", {name, onnx_.floats(affine.scale, sides)});
    return affine.shift != nothing.shift ? onnx_.add("Add", {name, onnx_.floats(affine.shift, sides)}) : name;
  }

  const std::string& finished(Value& value) {
    if (value.finished.empty()) value.finished = apply(value.name, value.pending);
    return value.finished;
  }

  std::string channels_of(const std::string& name, int first, int count) {
    return onnx_.add("Slice", {name, onnx_.ints({first}), onnx_.ints({first + count}), onnx_.ints({1})});
  }

  std::string standardise(std::string name, const Node& node, const Affine& affine) {
    if (node.shape.channels < graph_.input.image.channels)
      name = channels_of(name, node.first_channel, node.shape.channels);
    name = apply(name, affine);
    const int border = graph_.input.padding;
    return border > 0 ? onnx_.add("Pad", {name, onnx_.ints({0, 0, border, border, 0, 0, border, border})}) : name;
  }

  /// The result counts in steps, and the steps are left pending.
  Value round(Value value, const Grid& grid) {
    Value rounded{"", Affine(count_of(grid.steps))};
    rounded.pending.scale = grid.steps;
    for (auto* terms : {&value.pending.scale, &value.pending.shift})
      std::ranges::transform(*terms, grid.steps, terms->begin(), std::divides());
    const std::string one = onnx_.floats({1}, {});
    const std::string zero = onnx_.bytes(std::array{static_cast<std::int8_t>(grid.zero)}, {});
    rounded.name =
        onnx_.add("DequantizeLinear", {onnx_.add("QuantizeLinear", {finished(value), one, zero}), one, zero});
    return rounded;
  }

  /// The norm goes into the filters if there are only filters, and no maximum that a negative scale would turn round.
  std::string sum(const DeviceStep& step, const Affine& norm) {
    const bool folds = std::ranges::all_of(step.terms, [&](const DeviceTerm& term) {
      return term.edge->convolution() != nullptr && (term.pool.area() == 1 || std::ranges::min(norm.scale) > 0);
    });
    Affine inner = folds ? norm : Affine(count_of(norm.scale));
    std::vector<std::string> parts;
    for (const DeviceTerm& term : step.terms) {
      const Edge& edge = *term.edge;
      std::string part = edge.convolution() != nullptr ? convolve(edge, inner)
                         : edge.pooling() != nullptr   ? pool(edge)
                                                       : pass_on(edge);
      parts.push_back(term.pool.area() > 1 ? tile("MaxPool", part, term.pool) : part);
      std::ranges::fill(inner.shift, 0);
    }
    const std::string total = parts.size() > 1 ? onnx_.add("Sum", parts) : parts[0];
    return folds ? total : apply(total, norm);
  }

  std::string convolve(const Edge& edge, Affine after) {
    const auto& [kernel, stride, padding, groups] = *edge.convolution();
    const Tensor filter = model_.network.weights.at({WeightKind::filter, edge.weights});
    const Ints sides(filter.shape.begin(), filter.shape.end());
    Value& source = values_.at(edge.from);
    // Padding is zeros after the norm, so a padded convolution cannot take the norm in.
    const bool absorbs = in_int8_ || padding == Extent{0, 0};
    const std::string input = absorbs ? source.name : finished(source);
    const std::string weights =
        in_int8_ ? byte_filter(edge, sides, after.scale)
                 : onnx_.floats(folded_filter(filter, groups,
                                              absorbs ? source.pending : Affine(graph_.source(edge).channels), after),
                                sides);
    std::vector inputs{input, weights};
    if (after.shift != Affine(filter.shape[0]).shift) inputs.push_back(onnx_.floats(after.shift, {sides[0]}));
    return onnx_.add("Conv", inputs,
                     {{"kernel_shape", Ints{kernel.y, kernel.x}},
                      {"strides", Ints{stride.y, stride.x}},
                      {"pads", Ints{padding.y, padding.x, padding.y, padding.x}},
                      {"group", groups}});
  }

  /// Adds what the source's shift gives to that of `after`.
  static std::vector<double> folded_filter(const Tensor& filter, int groups, const Affine& source, Affine& after) {
    const std::vector<int> channels = source_channels(filter, groups);
    std::vector<double> values(channels.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t row = i / (values.size() / filter.shape[0]);
      values[i] = filter.values[i] * after.scale[row] * source.scale[channels[i]];
      after.shift[row] += filter.values[i] * after.scale[row] * source.shift[channels[i]];
    }
    return values;
  }

  std::string byte_filter(const Edge& edge, const Ints& sides, const std::vector<double>& scale) {
    auto [values, scales] = quantise(model_, edge);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (scale[i / (values.size() / scales.size())] < 0) values[i] = static_cast<std::int8_t>(-values[i]);
    }
    for (std::size_t row = 0; row < scales.size(); ++row) scales[row] *= std::abs(scale[row]);
    const std::vector<std::int8_t> zeros(scales.size());
    return onnx_.add("DequantizeLinear",
                     {onnx_.bytes(values, sides), onnx_.floats(scales, {sides[0]}), onnx_.bytes(zeros, {sides[0]})},
                     {{"axis", 0}});
  }

  std::string tile(const char* type, const std::string& name, const Extent& window) {
    return onnx_.add(type, {name}, {{"kernel_shape", Ints{window.y, window.x}}, {"strides", Ints{window.y, window.x}}});
  }

  std::string pool(const Edge& edge) {
    const Pooling& pooling = *edge.pooling();
    std::string name = finished(values_.at(edge.from));
    if (pooling.kind == PoolKind::fractional_max) {
      const PoolWindows windows(graph_, edge);
      name = pool_axis(name, 2, graph_.target(edge).height, [&](int y) { return windows.row(y); });
      name = pool_axis(name, 3, graph_.target(edge).width, [&](int x) { return windows.column(x); });
    } else {
      name = tile(pooling.kind == PoolKind::max ? "MaxPool" : "AveragePool", name, pooling.window);
    }
    return pooling.scaled ? onnx_.add("Mul", {name, onnx_.floats({scale_of(model_.network, edge)}, {})}) : name;
  }

  /// Uneven windows become even ones by repeating their last place.
  template <class SpanOf>
  std::string pool_axis(const std::string& name, int axis, int count, SpanOf span_of) {
    int longest = 1;
    for (int i = 0; i < count; ++i) longest = std::max(longest, span_of(i).end - span_of(i).begin);
    Ints places;
    for (int i = 0; i < count * longest; ++i)
      places.push_back(std::min(span_of(i / longest).begin + i % longest, span_of(i / longest).end - 1));
    const std::string gathered = onnx_.add("Gather", {name, onnx_.ints(places)}, {{"axis", axis}});
    return longest == 1 ? gathered : tile("MaxPool", gathered, axis == 2 ? Extent{longest, 1} : Extent{1, longest});
  }

  std::string pass_on(const Edge& edge) {
    const std::string name = finished(values_.at(edge.from));
    const int added = graph_.target(edge).channels - graph_.source(edge).channels;
    if (added < 0) return channels_of(name, 0, graph_.target(edge).channels);
    return added > 0 ? onnx_.add("Pad", {name, onnx_.ints({0, 0, 0, 0, 0, added, 0, 0})}) : name;
  }

  std::string activate(std::string name, const Activation& activation) {
    const auto [leak, cap, knee] = activation;
    if (knee > 0) {
      std::string gate = onnx_.add("HardSigmoid", {name}, {{"alpha", 0.5F / knee}, {"beta", 0.5F}});
      if (leak > 0) gate = onnx_.add("Clip", {gate, onnx_.floats({leak}, {})});
      name = onnx_.add("Mul", {name, gate});
    } else if (leak < 1) {
      name = leak > 0 ? onnx_.add("LeakyRelu", {name}, {{"alpha", leak}}) : onnx_.add("Relu", {name});
    }
    return cap < Activation().cap ? onnx_.add("Clip", {name, "", onnx_.floats({cap}, {})}) : name;
  }

  const Model& model_;
  const Graph& graph_;
  bool in_int8_;
  OnnxBuilder onnx_;
  std::map<int, Value> values_;
};

}  // namespace

std::string onnx_file(const Model& model, bool in_int8) {
  onnx::ModelProto file;
  file.set_ir_version(7);
  file.add_opset_import()->set_version(13);
  file.set_producer_name("evoconv");
  onnx::GraphProto& graph = *file.mutable_graph();
  graph.set_name(model.strategy.empty() ? "network" : model.strategy);
  const Shape& image = model.network.graph.input.image;
  OnnxBuilder::declare(*graph.add_input(), "images", {image.channels, image.height, image.width});
  OnnxBuilder::declare(*graph.add_output(), "probabilities", {std::ssize(model.classes)});
  Translator(model, in_int8, graph).translate("images", "probabilities");

  Json recipe = model.preprocessing;
  recipe.update(
      {{"size", {image.height, image.width}},
       {"channels", image.channels},
       {"grey_weights", {77 / 256.0, 150 / 256.0, 29 / 256.0}},
       {"resize",
        "upright; crop; scale by area averaging to fit, keeping the aspect ratio; centre on grey 128; divide by 255"}});
  for (const auto& [key, value] : {std::pair("classes", Json(model.classes)), {"preprocessing", recipe}}) {
    auto& entry = *file.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value.dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  return file.SerializeAsString();
}

}  // namespace evoconv
