// The server side of a volunteer project, but for the search itself, which the setting `workers = "boinc"` sends there.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "evoconv/error.h"

namespace evoconv {

/// Writes the templates, the daemons' scripts and a version of the worker into the project, and returns their paths.
/// `program` is the evoconv that the scripts call, and `worker` the folder of evoconv_worker.
std::vector<std::filesystem::path> boinc_init(const std::filesystem::path& project,
                                              const std::filesystem::path& program,
                                              const std::filesystem::path& worker);

/// Why the uploaded file is no valid result, or nothing if it is one. Throws only if the fault is the server's.
std::optional<std::string> boinc_validate(const std::filesystem::path& project, const std::filesystem::path& upload);

/// Hands a workunit's result, or with an empty path its loss, to its search. Returns false if the search has it already
/// or no longer waits for it. Throws only if the fault is the server's.
bool boinc_assimilate(const std::filesystem::path& project, const std::string& workunit,
                      const std::filesystem::path& upload);

}  // namespace evoconv
