// What BOINC's script_validator and script_assimilator call. Only these two read what a volunteer wrote.
#pragma once

#include "cluster/boinc/project.h"

namespace evoconv::boinc {

/// Why the uploaded file is no valid result, or nothing if it is one. Its name says which job it must answer.
/// Throws only if the fault is the server's.
std::optional<std::string> find_fault(const Project& project, const Path& upload);

/// Hands a workunit's result, or with an empty path or a bad file its loss, to its search. Returns false, and does
/// nothing, if the search has it already or no longer waits for it. Throws only if the fault is the server's.
bool assimilate(const Project& project, std::string_view workunit, const Path& upload);

}  // namespace evoconv::boinc
