#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "network/graph.h"

namespace evoconv {

/// The source rows and columns behind each target row and column of a pooling edge.
class PoolWindows {
 public:
  struct Span {
    int begin = 0;
    int end = 0;
  };

  PoolWindows(const Graph& graph, const Edge& edge);

  /// Puts a fractional pooling's large and small windows in the order that the seed draws, or spreads them evenly if
  /// there is none. Allocates nothing.
  void arrange(std::optional<std::uint64_t> seed);

  [[nodiscard]] const Span& row(int y) const { return rows_[y]; }
  [[nodiscard]] const Span& column(int x) const { return columns_[x]; }

 private:
  Pooling pooling_;
  Shape source_;
  std::uint64_t edge_key_;
  std::vector<Span> rows_;
  std::vector<Span> columns_;
};

}  // namespace evoconv
