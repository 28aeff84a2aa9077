#pragma once

#include <memory>

#include "cluster/boinc/project.h"
#include "data/dataset.h"

namespace evoconv::boinc {

/// Jobs whose files are in the download folder.
struct Workunits {
  std::vector<std::string> names{};
  double flops = 0;  ///< of all together
  double most_flops = 0;
  double most_bytes = 0;  ///< of memory, besides the images
};

/// The queue from which volunteers get their work. Its functions throw Error if the server does not answer.
class Scheduler {
 public:
  virtual ~Scheduler() = default;
  virtual void enqueue(const Workunits& work) = 0;
  /// The search's workunits that no volunteer has fetched.
  virtual int unsent() = 0;
};

/// BOINC's own, through the programs in the project's bin/. It puts the training images in the download folder.
std::unique_ptr<Scheduler> project_scheduler(const Project& project, std::uint64_t search, const Dataset& data,
                                             double deadline);

}  // namespace evoconv::boinc
