// libFuzzer's entry. EVOCONV_FUZZ names the target.
#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const target = std::getenv("EVOCONV_FUZZ");
  evoconv::fuzz(target != nullptr ? target : "model", {reinterpret_cast<const char*>(data), size});
  return 0;
}
