#include <turbojpeg.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "readers/images/decoder.h"

namespace evoconv {
namespace {

using namespace std::string_view_literals;

class Jpeg final : public Decoder {
 public:
  explicit Jpeg(std::string_view bytes) : bytes_(bytes), handle_(tjInitDecompress(), tjDestroy) {
    constexpr std::size_t kExifReach = 1 << 17;
    int width = 0;
    int height = 0;
    int subsampling = 0;
    check(tjDecompressHeader3(handle_.get(), data(), bytes.size(), &width, &height, &subsampling, &colours_));
    set_size(colours_ == TJCS_GRAY, height, width);
    can_shrink_ = true;
    const std::size_t exif = bytes.substr(0, kExifReach).find("Exif\0\0"sv);
    if (exif != std::string_view::npos) read_exif(bytes.substr(exif, kExifReach));
  }

 private:
  [[nodiscard]] const unsigned char* data() const { return reinterpret_cast<const unsigned char*>(bytes_.data()); }

  Picture decode_as_stored(const DecodeOptions& options) override {
    int divisor = 8;
    while (divisor > 1 && divisor * options.scale > 1) divisor /= 2;
    Picture picture({stored_.channels, divide_up(stored_.height, divisor), divide_up(stored_.width, divisor)});
    const auto decode_into = [&](std::uint8_t* pixels, TJPF format) {
      check(tjDecompress2(handle_.get(), data(), bytes_.size(), pixels, picture.shape.width, 0, picture.shape.height,
                          format, TJFLAG_LIMITSCANS));
    };
    if (colours_ == TJCS_CMYK || colours_ == TJCS_YCCK) {
      std::vector<std::uint8_t> inks(4 * picture.shape.pixels());
      decode_into(inks.data(), TJPF_CMYK);
      paint_inks(picture, 0, inks);
    } else {
      decode_into(picture.pixels.data(), stored_.channels == 1 ? TJPF_GRAY : TJPF_RGB);
    }
    return picture;
  }

  /// Truncation is only a warning to libjpeg, but so are the quirks of some cameras, which cost no pixel.
  void check(int status) const {
    if (status == 0) return;
    const bool is_warning = tjGetErrorCode(handle_.get()) == TJERR_WARNING;
    const std::string_view message = tjGetErrorStr2(handle_.get());
    constexpr std::array kQuirks{"extraneous bytes"sv, "Invalid SOS parameters"sv, "unknown JFIF revision"sv};
    const bool is_quirk = std::ranges::any_of(kQuirks, [&](auto quirk) { return message.find(quirk) != message.npos; });
    // Only the first warning is kept, so a quirk could hide a missing end.
    const bool has_end = bytes_.find("\xFF\xD9", bytes_.rfind("\xFF\xDA")) != std::string_view::npos;
    if (!is_warning || !is_quirk || !has_end) refuse("damaged JPEG ({})", message);
  }

  std::string_view bytes_;
  std::unique_ptr<void, int (*)(tjhandle)> handle_;
  int colours_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_jpeg(std::string_view bytes) { return std::make_unique<Jpeg>(bytes); }

}  // namespace evoconv
