#include "base/absent.h"
#include "readers/files/csv_rows.h"

namespace evoconv {

void for_each_row(ByteStream& /*text*/, char /*delimiter*/,
                  const std::function<void(std::span<const std::string>)>& /*visit*/) {
  fail_absent("read CSV or TSV tables", "EVOCONV_TABLES", "give the data as .npy or IDX files");
}

}  // namespace evoconv
