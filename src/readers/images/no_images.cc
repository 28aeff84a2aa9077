#include "base/absent.h"
#include "readers/images/decoder.h"

namespace evoconv {

std::unique_ptr<Decoder> open_with_vips(std::string_view /*bytes*/) {
  fail_absent("decode image files", "EVOCONV_IMAGES", "give the images as .npy or IDX files");
}

std::unique_ptr<Decoder> open_jpeg(std::string_view bytes) { return open_with_vips(bytes); }

std::unique_ptr<Decoder> open_png(std::string_view bytes) { return open_with_vips(bytes); }

}  // namespace evoconv
