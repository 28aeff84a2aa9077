#include <dlfcn.h>
#include <vips/vips.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "readers/images/decoder.h"
#include "readers/images/tiff_colours.h"

namespace evoconv {
namespace {

/// libvips brings a hundred other libraries. Loading it at first need keeps that time out of every start.
void* vips_symbol(const char* name) {
  static void* const library = [] {
    void* handle = dlopen("libvips.so.42", RTLD_LAZY);
    if (handle == nullptr) handle = dlopen("libvips.42.dylib", RTLD_LAZY);
    if (handle == nullptr) return handle;
    reinterpret_cast<decltype(&vips_init)>(dlsym(handle, "vips_init"))("evoconv");
    reinterpret_cast<decltype(&vips_cache_set_max)>(dlsym(handle, "vips_cache_set_max"))(0);
    // Its warnings about odd tags would go to stderr.
    reinterpret_cast<decltype(&g_log_set_handler)>(dlsym(handle, "g_log_set_handler"))(
        "VIPS", G_LOG_LEVEL_WARNING, [](const gchar*, GLogLevelFlags, const gchar*, gpointer) {}, nullptr);
    return handle;
  }();
  void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) fail("TIFF, WebP, GIF and BMP images need libvips 8.12 or later; install it");
  return symbol;
}

#define VIPS_CALL(name) reinterpret_cast<decltype(&(name))>(vips_symbol(#name))

struct Unref {
  void operator()(void* object) const { VIPS_CALL(g_object_unref)(object); }
};
using Image = std::unique_ptr<VipsImage, Unref>;

template <class T>
T* checked(T* result) {
  if (result != nullptr) return result;
  const std::unique_ptr<char, void (*)(void*)> text(VIPS_CALL(vips_error_buffer_copy)(), VIPS_CALL(g_free));
  const auto lines = split_text(text.get(), "\n");
  refuse("damaged image ({})", lines.empty() ? "libvips gives no reason" : lines[0]);
}

class VipsFile final : public Decoder {
 public:
  explicit VipsFile(std::string_view bytes) : bytes_(bytes), image_(load("")) {
    set_size(image_->Bands < 3, image_->Ysize, image_->Xsize);
    orientation_ = VIPS_CALL(vips_image_get_orientation)(image_.get());
    is_deep_ = image_->BandFmt != VIPS_FORMAT_UCHAR && !is_other_space();
    is_real_ = is_deep_ && image_->BandFmt != VIPS_FORMAT_USHORT;
    can_shrink_ = bytes.starts_with("RIFF");
  }

 private:
  [[nodiscard]] Image load(const std::string& options) const {
    const std::string all = "access=sequential,fail_on=error" + options;
    return Image(checked(VIPS_CALL(vips_image_new_from_buffer)(bytes_.data(), bytes_.size(), all.c_str(), nullptr)));
  }

  [[nodiscard]] bool is_inked() const {
    return image_->Type == VIPS_INTERPRETATION_CMYK && image_->BandFmt == VIPS_FORMAT_UCHAR && image_->Bands == 4;
  }

  [[nodiscard]] bool is_other_space() const {
    const auto type = image_->Type;
    return !is_inked() && (type == VIPS_INTERPRETATION_CMYK || type == VIPS_INTERPRETATION_LAB ||
                           type == VIPS_INTERPRETATION_LABQ || type == VIPS_INTERPRETATION_LABS);
  }

  template <class Operation, class Target>
  void convert(Operation operation, Target target) {
    VipsImage* converted = nullptr;
    operation(image_.get(), &converted, target, nullptr);
    image_.reset(checked(converted));
  }

  Picture decode_as_stored(const DecodeOptions& options) override {
    if (can_shrink_ && options.scale < 1) image_ = load(fmt::format(",scale={:.6f}", options.scale));
    if (is_other_space()) convert(VIPS_CALL(vips_colourspace), VIPS_INTERPRETATION_sRGB);
    if (const auto colours = unconverted_ycbcr(bytes_); colours && stored_.channels == 3) {
      if (is_deep_ || image_->Bands != 3) refuse("a YCbCr TIFF must have three channels of 8 bits; save it as RGB");
      Picture picture = decode_strips<std::uint8_t>(options);
      colours->to_rgb(picture.pixels);
      return picture;
    }
    if (image_->BandFmt == VIPS_FORMAT_UCHAR) return decode_strips<std::uint8_t>(options);
    if (image_->BandFmt == VIPS_FORMAT_USHORT) return decode_strips<std::uint16_t>(options);
    convert(VIPS_CALL(vips_cast), VIPS_FORMAT_FLOAT);
    return decode_strips<float>(options);
  }

  template <class T>
  Picture decode_strips(const DecodeOptions& options) {
    constexpr int kStrip = 64;
    Picture picture({stored_.channels, image_->Ysize, image_->Xsize});
    const Bands bands{image_->Bands, image_->Bands == stored_.channels + 1 ? stored_.channels : -1};
    const std::unique_ptr<VipsRegion, Unref> region(checked(VIPS_CALL(vips_region_new)(image_.get())));
    for (int row = 0; row < image_->Ysize; row += kStrip) {
      const int rows = std::min(kStrip, image_->Ysize - row);
      std::size_t size = 0;
      const std::unique_ptr<VipsPel, void (*)(void*)> strip(
          checked(VIPS_CALL(vips_region_fetch)(region.get(), 0, row, image_->Xsize, rows, &size)), VIPS_CALL(g_free));
      if (is_inked()) {
        for (VipsPel& ink : std::span(strip.get(), size)) ink = 255 - ink;
        paint_inks(picture, row, {strip.get(), size});
      } else {
        paint<T>(picture, row, {reinterpret_cast<const T*>(strip.get()), size / sizeof(T)}, bands, options);
      }
    }
    return picture;
  }

  std::string_view bytes_;
  Image image_;
};

}  // namespace

std::unique_ptr<Decoder> open_with_vips(std::string_view bytes) { return std::make_unique<VipsFile>(bytes); }

}  // namespace evoconv
