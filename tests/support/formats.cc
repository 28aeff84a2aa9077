#include "support/formats.h"

#include <archive.h>
#include <archive_entry.h>
#include <spng.h>
#include <turbojpeg.h>

#include <algorithm>

#include "base/arithmetic.h"

namespace evoconv {
namespace {

using namespace std::string_literals;

std::string little(std::uint32_t value, int bytes) { return raw_bytes(std::vector{value}).substr(0, bytes); }

std::string encode_png(const Shape& shape, std::uint8_t bits, std::string_view samples) {
  constexpr std::array<std::uint8_t, 4> kTypes{SPNG_COLOR_TYPE_GRAYSCALE, SPNG_COLOR_TYPE_GRAYSCALE_ALPHA,
                                               SPNG_COLOR_TYPE_TRUECOLOR, SPNG_COLOR_TYPE_TRUECOLOR_ALPHA};
  spng_ctx* encoder = spng_ctx_new(SPNG_CTX_ENCODER);
  spng_set_option(encoder, SPNG_ENCODE_TO_BUFFER, 1);
  spng_ihdr header{static_cast<std::uint32_t>(shape.width),
                   static_cast<std::uint32_t>(shape.height),
                   bits,
                   kTypes[shape.channels - 1],
                   0,
                   0,
                   0};
  spng_set_ihdr(encoder, &header);
  spng_encode_image(encoder, samples.data(), samples.size(), SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
  std::size_t size = 0;
  int error = 0;
  void* buffer = spng_get_png_buffer(encoder, &size, &error);
  std::string bytes(static_cast<const char*>(buffer), size);
  std::free(buffer);
  spng_ctx_free(encoder);
  return bytes;
}

/// A little-endian TIFF header and one directory of single short values.
std::string tiff_directory(const std::map<int, int>& tags) {
  std::string bytes = "II*\0"s + little(8, 4) + little(tags.size(), 2);
  for (const auto& [tag, value] : tags) bytes += little(tag, 2) + little(3, 2) + little(1, 4) + little(value, 4);
  return bytes + little(0, 4);
}

std::string pack(const std::function<void(archive*)>& choose_format, const Entries& entries) {
  std::string bytes;
  archive* writer = archive_write_new();
  choose_format(writer);
  archive_write_set_bytes_in_last_block(writer, 1);
  const auto append = [](archive* /*writer*/, void* out, const void* data, std::size_t size) {
    static_cast<std::string*>(out)->append(static_cast<const char*>(data), size);
    return static_cast<la_ssize_t>(size);
  };
  archive_write_open(writer, &bytes, nullptr, append, nullptr);
  for (const auto& [name, content] : entries) {
    archive_entry* entry = archive_entry_new();
    const bool is_link = content.starts_with("->");
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_filetype(entry, is_link ? AE_IFLNK : AE_IFREG);
    archive_entry_set_size(entry, is_link ? 0 : std::ssize(content));
    if (is_link) archive_entry_set_symlink(entry, content.substr(2).c_str());
    archive_write_header(writer, entry);
    if (!is_link) archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return bytes;
}

}  // namespace

Bytes filled(const Bytes& colour, int pixels) {
  Bytes bytes(colour.size() * pixels);
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = colour[i % colour.size()];
  return bytes;
}

std::string png_bytes(const Shape& shape, const Bytes& pixels) { return encode_png(shape, 8, raw_bytes(pixels)); }
std::string png_bytes(const Bytes& colour, int side) {
  return png_bytes({count_of(colour), side, side}, filled(colour, side * side));
}
std::string png16_bytes(const Shape& shape, const std::vector<std::uint16_t>& samples) {
  return encode_png(shape, 16, raw_bytes(samples));
}

std::string jpeg_bytes(const Shape& shape, const Bytes& pixels, int orientation) {
  const int sampling = shape.channels == 1 ? TJSAMP_GRAY : TJSAMP_444;
  const int format = shape.channels == 1 ? TJPF_GRAY : shape.channels == 3 ? TJPF_RGB : TJPF_CMYK;
  std::uint8_t* buffer = nullptr;
  unsigned long size = 0;
  tjhandle encoder = tjInitCompress();
  tjCompress2(encoder, pixels.data(), shape.width, 0, shape.height, format, &buffer, &size, sampling, 100, 0);
  tjDestroy(encoder);
  std::string bytes(buffer, buffer + size);
  tjFree(buffer);
  const std::string exif = "Exif\0\0"s + tiff_directory({{274, orientation}});
  return orientation == 0 ? bytes : bytes.insert(2, "\xFF\xE1\0"s + little(exif.size() + 2, 1) + exif);
}

std::string jpeg_bytes(const Bytes& colour, int side) {
  return jpeg_bytes({count_of(colour), side, side}, filled(colour, side * side));
}

std::string tiff_bytes(const Shape& shape, int bits, std::string_view samples) {
  std::map<int, int> tags{{256, shape.width},  {257, shape.height},     {258, bits}, {259, 1}, {262, 1}, {273, 0},
                          {278, shape.height}, {279, count_of(samples)}};
  tags[273] = count_of(tiff_directory(tags));
  return tiff_directory(tags).append(samples);
}

std::string ycbcr_tiff_bytes(const Bytes& pixel, bool has_video_range) {
  std::map<int, int> tags{{256, 1}, {257, 1}, {258, 8}, {259, 1}, {262, 6}, {273, 0}, {277, 3}, {279, 3}, {530, 0}};
  if (has_video_range) tags[532] = 0;
  tags[273] = count_of(tiff_directory(tags));
  std::string file = tiff_directory(tags) + raw_bytes(pixel) + '\0';
  const std::size_t subsampling = 10 + 8 * 12;
  file.replace(subsampling + 4, 8, little(2, 4) + little(1, 2) + little(1, 2));
  if (has_video_range) file.replace(subsampling + 14, 10, little(5, 2) + little(6, 4) + little(file.size(), 4));
  for (const int code : {16, 235, 128, 240, 128, 240}) file += little(2 * code, 4) + little(2, 4);
  return file;
}

std::string bmp_bytes(const Bytes& rgb, int side) {
  const std::string pixels = raw_bytes(filled({rgb[2], rgb[1], rgb[0]}, side * side));
  return "BM" + little(54 + pixels.size(), 4) + little(0, 4) + little(54, 4) + little(40, 4) + little(side, 4) +
         little(side, 4) + little(1, 2) + little(24, 2) + std::string(24, 0) + pixels;
}

std::string npy_bytes(std::string_view type, std::string_view shape, std::string_view data, bool is_fortran) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}  \n", type,
                                         is_fortran ? "True" : "False", shape);
  return ("\x93NUMPY\x01\0"s + little(header.size(), 2) + header).append(data);
}

std::string archive_bytes(const std::string& name, const Entries& entries) {
  return pack(
      [&](archive* writer) {
        archive_write_set_format_filter_by_ext(writer, name.ends_with(".npz") ? ".zip" : name.c_str());
      },
      entries);
}

std::string gzip_bytes(const std::string& bytes) {
  const auto choose_format = [](archive* writer) {
    archive_write_set_format_raw(writer);
    archive_write_add_filter_gzip(writer);
  };
  return pack(choose_format, {{"data", bytes}});
}

std::vector<std::string> summary_of(const Dataset& data) {
  std::vector<std::string> lines;
  for (const Split split : kSplits) {
    for (const int index : data[split]) {
      lines.push_back(fmt::format("{} {} {}", name_of(split), data.classes[data.images.labels[index]],
                                  data.images.image(index)[0]));
    }
  }
  return lines;
}

}  // namespace evoconv
