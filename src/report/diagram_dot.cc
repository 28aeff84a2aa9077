#include <fmt/format.h>

#include "base/arithmetic.h"
#include "report/diagram.h"

namespace evoconv {
namespace {

std::string quoted_for_dot(std::string_view text) {
  std::string safe = "\"";
  for (const char letter : text) {
    // Graphviz reads entities in plain labels too.
    safe += letter == '\n'                    ? "\\n"
            : letter == '&'                   ? "&amp;"
            : letter == '"' || letter == '\\' ? std::string{'\\', letter}
                                              : std::string{letter};
  }
  return safe + '"';
}

}  // namespace

std::string to_dot(const std::vector<Diagram>& diagrams) {
  std::string dot = "digraph network {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n";
  for (int at = 0; at < count_of(diagrams); ++at) {
    const Diagram& diagram = diagrams[at];
    dot += fmt::format("  subgraph cluster_{} {{\n    label={};\n", at, quoted_for_dot(diagram.title));
    for (int i = 0; i < count_of(diagram.boxes); ++i) {
      const Diagram::Box& box = diagram.boxes[i];
      dot += fmt::format("    n{}_{} [label={}];\n", at, i,
                         quoted_for_dot(box.label + (box.detail.empty() ? "" : "\n") + box.detail));
    }
    for (const Diagram::Arrow& arrow : diagram.arrows) {
      dot += fmt::format("    n{0}_{1} -> n{0}_{2} [label={3}{4}];\n", at, arrow.from, arrow.to,
                         quoted_for_dot(arrow.label), arrow.is_pooling ? ", style=dashed" : "");
    }
    dot += "  }\n";
  }
  return dot + "}\n";
}

}  // namespace evoconv
