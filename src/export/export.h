#pragma once

#include <map>
#include <string>

#include "network/model.h"

namespace evoconv {

/// The files `<stem>.c`, `<stem>.h` and `<stem>_example.c`, by name.
std::map<std::string, std::string> c_files(const Model& model, const std::string& stem, bool in_int8);

/// Opset 13. It takes float32 NxCxHxW pixels in 0..1, and gives probabilities.
std::string onnx_file(const Model& model, bool in_int8);

}  // namespace evoconv
