// The work generator: a search's workers, when they are a BOINC project's volunteers.
#pragma once

#include <functional>

#include "base/schema.h"
#include "cluster/boinc/scheduler.h"
#include "engine/engine.h"
#include "search/workers.h"

namespace evoconv::boinc {

struct VolunteerSettings {
  std::string project{};
  int queue = 100;
  int most_jobs = 50'000;
  double deadline = 24 * 3600;

  void describe(Schema& schema);
};

struct Server {
  const Engine& engine;  ///< scores what comes back, and trains the urgent jobs
  int slots = 1;
  std::function<void(const std::string&)> note = [](const std::string& /*text*/) {};
};

/// `search` tells the searches of a project apart. Throws InputError if another process is running the same one.
std::unique_ptr<Workers> volunteers(const VolunteerSettings& settings, const Project& project, std::uint64_t search,
                                    std::unique_ptr<Scheduler> scheduler, const Server& server);

}  // namespace evoconv::boinc
