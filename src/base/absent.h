#pragma once

#include <string_view>

#include "base/error.h"

namespace evoconv {

/// For the files that stand for an optional part. It is no InputError, which a reader would blame on one file and skip.
[[noreturn]] inline void fail_absent(std::string_view ability, std::string_view option, std::string_view remedy) {
  fail("this build cannot {}; {}, or use one with {}", ability, remedy, option);
}

}  // namespace evoconv
