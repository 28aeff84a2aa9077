#include "base/absent.h"
#include "readers/files/tree.h"

namespace evoconv {

// NOLINTNEXTLINE(performance-unnecessary-value-param)
std::shared_ptr<Tree> open_archive(const Path& name, Opener /*open*/, std::int64_t /*size*/) {
  fail_absent("read the archive " + name.string(), "EVOCONV_ARCHIVES", "unpack it");
}

}  // namespace evoconv
