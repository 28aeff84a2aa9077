#pragma once

#include <onnx/onnx_pb.h>

#include <span>
#include <string>
#include <variant>
#include <vector>

namespace evoconv {

/// Adds operators and constants to an ONNX graph. Each call returns the name of the new value.
class OnnxBuilder {
 public:
  using Ints = std::vector<std::int64_t>;
  using Attributes = std::vector<std::pair<std::string, std::variant<int, float, Ints>>>;

  explicit OnnxBuilder(onnx::GraphProto& graph) : graph_(graph) {}

  std::string add(const std::string& type, const std::vector<std::string>& inputs, const Attributes& attributes = {},
                  const std::string& name = "");

  std::string floats(const std::vector<double>& values, const Ints& sides);
  std::string bytes(std::span<const std::int8_t> values, const Ints& sides);
  std::string ints(const Ints& values, const Ints& sides);
  std::string ints(const Ints& values) { return ints(values, {std::ssize(values)}); }

  /// The first side, the batch's, is left free.
  static void declare(onnx::ValueInfoProto& value, const std::string& name, const Ints& other_sides);

 private:
  std::string constant(onnx::TensorProto::DataType type, std::span<const std::byte> data, const Ints& sides);

  onnx::GraphProto& graph_;
};

}  // namespace evoconv
