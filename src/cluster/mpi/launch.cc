#include "cluster/mpi/launch.h"

#include <dlfcn.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"

namespace evoconv::mpi {
namespace {

std::uint64_t hash_of(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

/// Names the machine and the cores of it that this process is bound to.
std::string place() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::ifstream status("/proc/self/status");
  std::string line;
  while (std::getline(status, line) && !line.starts_with("Cpus_allowed:")) {
  }
  return host.data() + line;
}

}  // namespace

std::unique_ptr<Messenger> connect() {
  // Global, since MPI loads components of its own that need its symbols.
  void* plugin = dlopen("libevoconv_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* entry = plugin != nullptr ? dlsym(plugin, "evoconv_mpi_messenger_1") : nullptr;
  if (entry == nullptr)
    refuse("MPI is not available ({}); build evoconv where an MPI library is installed, or use --workers threads",
           dlerror());
  return std::unique_ptr<Messenger>(reinterpret_cast<decltype(&evoconv_mpi_messenger_1)>(entry)());
}

bool is_one_of_several() {
  // Open MPI; MPICH and its kin; srun.
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"},
                             [](const char* name) {
                               const char* value = std::getenv(name);
                               return value != nullptr && parse_number<int>(value) > 1;
                             });
}

int share_of_threads(Messenger& messenger, const std::string& version) {
  if (std::ranges::count(messenger.gather(hash_of(version)), hash_of(version)) != messenger.size())
    refuse("the ranks run different versions of evoconv; this one has {}", version);
  const std::uint64_t here = hash_of(place());
  const std::vector<std::uint64_t> places = messenger.gather(here);
  const auto sharing = std::ranges::count(places, here);
  const auto before = std::count(places.begin(), places.begin() + messenger.rank(), here);
  return std::max(1, static_cast<int>((available_threads() + sharing - 1 - before) / sharing));
}

}  // namespace evoconv::mpi
