#include "search/history.h"

#include <fmt/format.h>

#include <algorithm>

#include "evoconv/csv.h"

namespace evoconv {

Record record_of(const Outcome& outcome, const SearchState& state) {
  Record record{state.results, outcome.id, state.evaluations, state.seconds, outcome.training_flops, outcome.failure};
  if (!outcome.candidate) return record;
  const Candidate& candidate = *outcome.candidate;
  const Graph& graph = candidate.model.network.graph;
  const Cost cost = cost_of(graph);
  record.origin = candidate.origin;
  record.parents = candidate.parents;
  record.population = candidate.population;
  record.fitness = candidate.fitness;
  record.loss = candidate.validation.mean_loss();
  record.accuracy = candidate.validation.accuracy();
  record.balanced_accuracy = candidate.validation.balanced_accuracy();
  record.weights = cost.weights;
  record.macs = cost.macs;
  record.nodes = std::ssize(graph.nodes);
  record.convolutions =
      std::ranges::count_if(graph.edges, [](const Edge& edge) { return edge.convolution() != nullptr; });
  record.poolings = std::ranges::count_if(graph.edges, [](const Edge& edge) { return edge.pooling() != nullptr; });
  record.is_over_limits = candidate.is_over_limits;
  return record;
}

std::string history_csv(std::span<const Record> history) {
  std::string text =
      "id,evaluations,seconds,training_flops,failure,operators,parents,fitness,validation_loss,validation_accuracy,"
      "validation_balanced_accuracy,weights,macs,nodes,convolutions,poolings,over_limits\n";
  for (const Record& row : history) {
    text += fmt::format("{},{},{:.3f},{:.0f},{},", row.id, row.evaluations, row.seconds, row.training_flops,
                        csv_field(row.failure));
    text += !row.has_candidate()
                ? ",,,,,,,,,,,\n"
                : fmt::format("{},{},{},{},{},{},{},{},{},{},{},{:d}\n", csv_field(row.origin),
                              fmt::join(row.parents, " "), row.fitness, row.loss, row.accuracy, row.balanced_accuracy,
                              row.weights, row.macs, row.nodes, row.convolutions, row.poolings, row.is_over_limits);
  }
  return text;
}

}  // namespace evoconv
