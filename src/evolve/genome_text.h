// A genome as the JSON that models and a run's history carry.
#pragma once

#include <string>

#include "evolve/genome.h"

namespace evoconv {

std::string genome_text(const Genome& genome);

/// Throws InputError if it is damaged.
Genome parse_genome(const std::string& text);

}  // namespace evoconv
