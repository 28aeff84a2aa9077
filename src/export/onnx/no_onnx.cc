#include "base/absent.h"
#include "export/export.h"

namespace evoconv {

std::string onnx_file(const Model& /*model*/, bool /*in_int8*/) {
  fail_absent("export to ONNX", "EVOCONV_ONNX", "export to C");
}

}  // namespace evoconv
