#include "network/pool_windows.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/random.h"

namespace evoconv {
namespace {

using Spans = std::vector<PoolWindows::Span>;

void tile(Spans& spans, int window) {
  for (int i = 0; i < count_of(spans); ++i) spans[i] = {i * window, (i + 1) * window};
}

/// Cuts the longer side into as many parts as the shorter has, of sizes that differ by one at most. Toward a larger
/// map, each source value is repeated over its part.
void partition(Spans& spans, int source, int overlap, Random* random) {
  const int target = count_of(spans);
  const int total = std::max(source, target);
  const int parts = std::min(source, target);
  int begin = 0;
  for (int part = 0; part < parts; ++part) {
    int end = (part + 1) * total / parts;
    if (random != nullptr) {
      const int parts_left = parts - part;
      const int large_left = total - begin - parts_left * (total / parts);
      end = begin + total / parts + (random->below(parts_left) < large_left ? 1 : 0);
    }
    if (source >= target) {
      spans[part] = {begin, std::min(end + overlap, source)};
    } else {
      std::fill(spans.begin() + begin, spans.begin() + end, PoolWindows::Span{part, part + 1});
    }
    begin = end;
  }
}

}  // namespace

PoolWindows::PoolWindows(const Graph& graph, const Edge& edge)
    : pooling_(std::get<Pooling>(edge.operation)),
      source_(graph.source(edge)),
      edge_key_(edge.from * graph.nodes.size() + edge.to),
      rows_(graph.target(edge).height),
      columns_(graph.target(edge).width) {
  arrange(std::nullopt);
}

void PoolWindows::arrange(std::optional<std::uint64_t> seed) {
  if (pooling_.kind == PoolKind::fractional_max) {
    Random random(seed.value_or(0), Stream::pooling, edge_key_);
    partition(rows_, source_.height, pooling_.overlap, seed ? &random : nullptr);
    partition(columns_, source_.width, pooling_.overlap, seed ? &random : nullptr);
  } else {
    tile(rows_, pooling_.window.y);
    tile(columns_, pooling_.window.x);
  }
}

}  // namespace evoconv
