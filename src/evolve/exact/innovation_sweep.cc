#include "evolve/exact/innovation_sweep.h"

namespace evoconv {

void InnovationSweep::see(const Genome& genome) {
  for (const NodeGene& node : genome.nodes) seen.insert(node.innovation);
}

void InnovationSweep::advance(Innovations& innovations, const Population& population, JobId oldest_job,
                              JobId next_job) {
  constexpr JobId kShortestRound = 500;
  if (oldest_job < first_job || next_job < first_job + kShortestRound) return;
  const auto is_extinct = [&](Id node) { return node < first_gene && !seen.contains(node); };
  std::erase_if(innovations.edges,
                [&](const auto& entry) { return is_extinct(entry.first.first) || is_extinct(entry.first.second); });
  *this = {next_job, innovations.next};
  for (const Member& member : population.members()) see(member.genome);
}

}  // namespace evoconv
