// What a rank finds out as it starts.
#pragma once

#include <string>

#include "cluster/mpi/messenger.h"

namespace evoconv::mpi {

/// Whether mpirun or srun started this process beside others. It needs no MPI library.
bool is_one_of_several();

/// This rank's part of the threads that it may use, which ranks on the same cores divide. All ranks must call it.
/// Throws InputError if their versions differ.
int share_of_threads(Messenger& messenger, const std::string& version);

}  // namespace evoconv::mpi
