#pragma once

#include <cstdint>
#include <vector>

#include "network/model.h"

namespace evoconv::device {

#include "export/c/tables.inc"

/// The tables that the C runtime walks. In int8 the weights and constants are whole numbers.
struct Program {
  std::vector<Step> steps;
  std::vector<Term> terms;
  std::vector<double> weights;
  std::vector<double> constants;
  std::vector<std::int16_t> spans;
  std::int64_t arena = 0;
};

Program compile(const Model& model, bool in_int8);

/// The logits of one image, by the very code that the int8 export ships.
std::vector<float> run_in_int8(const Program& program, const Graph& graph, std::span<const std::uint8_t> image);

}  // namespace evoconv::device
