#pragma once

#include <set>

#include "evolve/population.h"

namespace evoconv {

/// Drops the innovation numbers of edges at extinct nodes, which would otherwise pile up for as long as a search lasts.
///
/// A job that is out may bring an old node back. So time passes in rounds, a round lasts until the jobs from before it
/// are in, and a node is extinct if it is older than a round and in no member during it.
struct InnovationSweep {
  JobId first_job = 0;
  Id first_gene = 0;
  std::set<Id> seen{};

  /// Call it for each genome that enters the population.
  void see(const Genome& genome);
  /// `oldest_job` is the oldest that is out, or else `next_job`.
  void advance(Innovations& innovations, const Population& population, JobId oldest_job, JobId next_job);
};

}  // namespace evoconv
