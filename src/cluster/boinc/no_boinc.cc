#include "base/absent.h"
#include "cluster/boinc/md5.h"

namespace evoconv::boinc {

std::string md5(ByteView /*bytes*/) {
  fail_absent("serve a BOINC project", "EVOCONV_BOINC", "run the search on threads or MPI");
}

}  // namespace evoconv::boinc
