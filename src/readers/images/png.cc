#include <spng.h>

#include "base/error.h"
#include "readers/images/decoder.h"

namespace evoconv {
namespace {

class Png final : public Decoder {
 public:
  explicit Png(std::string_view bytes) : context_(spng_ctx_new(0), spng_ctx_free) {
    constexpr std::size_t kMostMetadata = 32 << 20;
    spng_set_chunk_limits(context_.get(), kMostMetadata, kMostMetadata);
    check(spng_set_png_buffer(context_.get(), bytes.data(), bytes.size()));
    check(spng_get_ihdr(context_.get(), &header_));
    const auto type = header_.color_type;
    set_size(type == SPNG_COLOR_TYPE_GRAYSCALE || type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA, header_.height,
             header_.width);
    is_deep_ = header_.bit_depth > 8;
    spng_trns clear_colours{};
    has_alpha_ = type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA || type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA ||
                 spng_get_trns(context_.get(), &clear_colours) == 0;
    if (spng_exif exif{}; spng_get_exif(context_.get(), &exif) == 0) {
      read_exif(std::string("Exif\0\0", 6).append(exif.data, exif.length));
    }
  }

 private:
  static void check(int status) {
    if (status != 0) refuse("damaged PNG ({})", spng_strerror(status));
  }

  Picture decode_as_stored(const DecodeOptions& options) override {
    if (is_deep_) return decode_rows<std::uint16_t>(SPNG_FMT_RGBA16, {4, 3}, options);
    if (has_alpha_) return decode_rows<std::uint8_t>(SPNG_FMT_RGBA8, {4, 3}, options);
    return decode_rows<std::uint8_t>(stored_.channels == 1 ? SPNG_FMT_G8 : SPNG_FMT_RGB8, {stored_.channels}, options);
  }

  template <class T>
  Picture decode_rows(spng_format format, const Bands& bands, const DecodeOptions& options) {
    const bool is_interlaced = header_.interlace_method != 0;
    const int flags = has_alpha_ ? SPNG_DECODE_TRNS : 0;
    // Each pass over an interlaced image touches rows all over it.
    std::vector<T> samples((is_interlaced ? stored_.pixels() : stored_.width) * bands.count);
    const std::size_t bytes = samples.size() * sizeof(T);
    Picture picture(stored_);
    if (is_interlaced) {
      check(spng_decode_image(context_.get(), samples.data(), bytes, format, flags));
      paint<T>(picture, 0, samples, bands, options);
      return picture;
    }
    check(spng_decode_image(context_.get(), nullptr, 0, format, flags | SPNG_DECODE_PROGRESSIVE));
    for (int row = 0; row < stored_.height; ++row) {
      const int status = spng_decode_row(context_.get(), samples.data(), bytes);
      if (status != SPNG_EOI || row + 1 < stored_.height) check(status);
      paint<T>(picture, row, samples, bands, options);
    }
    return picture;
  }

  std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> context_;
  spng_ihdr header_{};
  bool has_alpha_ = false;
};

}  // namespace

std::unique_ptr<Decoder> open_png(std::string_view bytes) { return std::make_unique<Png>(bytes); }

}  // namespace evoconv
