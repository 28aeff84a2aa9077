#pragma once

#include <optional>
#include <string>
#include <vector>

#include "network/model.h"

namespace evoconv {

/// Boxes and arrows, whatever they stand for.
struct Diagram {
  enum class Tone : std::uint8_t { end, convolution, dense };

  struct Box {
    std::string label;
    std::string detail;
    Tone tone = Tone::end;
  };
  struct Arrow {
    int from = 0;
    int to = 0;
    std::string label{};
    bool is_pooling = false;
  };

  std::string title;
  std::vector<Box> boxes{};
  std::vector<Arrow> arrows{};

  int add(Box box) {
    boxes.push_back(std::move(box));
    return static_cast<int>(boxes.size()) - 1;
  }
};

/// The model's graph; for ConvNEAT, its genome and then its separate paths, as in the paper's Figure 1.
std::vector<Diagram> diagrams_of(const Model& model);

std::string to_dot(const std::vector<Diagram>& diagrams);

/// One image, with the diagrams below each other. Laying out hundreds of nodes takes milliseconds.
std::string to_svg(const std::vector<Diagram>& diagrams);

/// The model as a file with this extension, if that is ".dot" or ".svg".
std::optional<std::string> drawing_of(const Model& model, std::string_view extension);

}  // namespace evoconv
