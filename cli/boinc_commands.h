// `evoconv boinc`, but for `generate`, which is a search.
#pragma once

#include <CLI/App.hpp>

namespace evoconv::cli {

/// A result that is not valid sets `status`.
void add_boinc_commands(CLI::App& boinc, int& status);

}  // namespace evoconv::cli
