#pragma once

#include <string>

#include "base/bytes.h"

namespace evoconv::boinc {

/// In hexadecimal. BOINC places and checks files by it.
std::string md5(ByteView bytes);

}  // namespace evoconv::boinc
