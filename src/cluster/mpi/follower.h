// The side of every rank but 0.
#pragma once

#include <functional>
#include <string>

#include "cluster/mpi/messenger.h"
#include "data/dataset.h"
#include "engine/engine.h"

namespace evoconv::mpi {

struct Equipment {
  std::unique_ptr<Engine> engine;
  int slots = 1;
};

/// Trains what rank 0 sends until it says that the search is over.
void follow(Messenger& messenger, const std::function<Equipment(const std::string& settings, const Dataset&)>& equip);

}  // namespace evoconv::mpi
