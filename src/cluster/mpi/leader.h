// Rank 0's side.
#pragma once

#include <string>

#include "cluster/mpi/messenger.h"
#include "data/dataset.h"
#include "engine/engine.h"
#include "search/workers.h"

namespace evoconv::mpi {

/// Sends the settings and the data to the other ranks, and runs jobs on them and on `slots` threads of its own. The
/// messenger and the engine must outlive the workers.
std::unique_ptr<Workers> lead(Messenger& messenger, const std::string& settings, const Dataset& data,
                              const Engine& engine, int slots);

/// Ends the other ranks' work, whether or not they were led, and waits until they are done.
void dismiss(Messenger& messenger);

}  // namespace evoconv::mpi
