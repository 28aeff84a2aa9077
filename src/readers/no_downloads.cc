#include "readers/download.h"

namespace evoconv {

Fetched fetch(const std::string& /*url*/, const PublishedData::File& /*file*/, const ReadOptions& /*options*/) {
  return {.problem = "this build was made without EVOCONV_DOWNLOADS"};
}

}  // namespace evoconv
