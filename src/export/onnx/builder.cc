#include "export/onnx/builder.h"

#include <fmt/format.h>

namespace evoconv {

std::string OnnxBuilder::add(const std::string& type, const std::vector<std::string>& inputs,
                             const Attributes& attributes, const std::string& name) {
  onnx::NodeProto& node = *graph_.add_node();
  node.set_op_type(type);
  node.set_name(fmt::format("{}_{}", type, graph_.node_size()));
  node.add_output(name.empty() ? node.name() : name);
  for (const std::string& input : inputs) node.add_input(input);
  for (const auto& [key, value] : attributes) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(key);
    if (const int* whole = std::get_if<int>(&value)) {
      attribute.set_type(onnx::AttributeProto::INT);
      attribute.set_i(*whole);
    } else if (const float* real = std::get_if<float>(&value)) {
      attribute.set_type(onnx::AttributeProto::FLOAT);
      attribute.set_f(*real);
    } else {
      attribute.set_type(onnx::AttributeProto::INTS);
      for (const std::int64_t item : std::get<Ints>(value)) attribute.add_ints(item);
    }
  }
  return node.output(0);
}

std::string OnnxBuilder::floats(const std::vector<double>& values, const Ints& sides) {
  const std::vector<float> narrow(values.begin(), values.end());
  return constant(onnx::TensorProto::FLOAT, std::as_bytes(std::span(narrow)), sides);
}

std::string OnnxBuilder::bytes(std::span<const std::int8_t> values, const Ints& sides) {
  return constant(onnx::TensorProto::INT8, std::as_bytes(values), sides);
}

std::string OnnxBuilder::ints(const Ints& values, const Ints& sides) {
  return constant(onnx::TensorProto::INT64, std::as_bytes(std::span(values)), sides);
}

std::string OnnxBuilder::constant(onnx::TensorProto::DataType type, std::span<const std::byte> data,
                                  const Ints& sides) {
  onnx::TensorProto& tensor = *graph_.add_initializer();
  tensor.set_name(fmt::format("constant_{}", graph_.initializer_size()));
  tensor.set_data_type(type);
  for (const std::int64_t side : sides) tensor.add_dims(side);
  tensor.set_raw_data(data.data(), data.size());
  return tensor.name();
}

void OnnxBuilder::declare(onnx::ValueInfoProto& value, const std::string& name, const Ints& other_sides) {
  value.set_name(name);
  auto& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  type.mutable_shape()->add_dim()->set_dim_param("N");
  for (const std::int64_t side : other_sides) type.mutable_shape()->add_dim()->set_dim_value(side);
}

}  // namespace evoconv
