#pragma once

#include "cluster/boinc/project.h"

namespace evoconv::boinc {

/// Writes the templates, the daemons' scripts and a version of the worker into the project, and returns their paths.
/// `program` is what the scripts call, and `worker` the folder of evoconv_worker and its lib/.
std::vector<Path> set_up(const Project& project, const Path& program, const Path& worker, const std::string& version);

}  // namespace evoconv::boinc
