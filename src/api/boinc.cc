#include "evoconv/boinc.h"

#include "cluster/boinc/daemons.h"
#include "cluster/boinc/setup.h"
#include "evoconv/evoconv.h"

namespace evoconv {

std::vector<Path> boinc_init(const Path& project, const Path& program, const Path& worker) {
  return boinc::set_up(boinc::Project(project), program, worker, version());
}

std::optional<std::string> boinc_validate(const Path& project, const Path& upload) {
  return boinc::find_fault(boinc::Project(project), upload);
}

bool boinc_assimilate(const Path& project, const std::string& workunit, const Path& upload) {
  return boinc::assimilate(boinc::Project(project), workunit, upload);
}

}  // namespace evoconv
