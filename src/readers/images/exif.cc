#include <libexif/exif-data.h>

#include "readers/images/decoder.h"

namespace evoconv {

void Decoder::read_exif(std::string_view block) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(block.data()), block.size()), exif_data_unref);
  const ExifEntry* entry = exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->size < 2) return;
  const int value = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  if (value >= 1 && value <= 8) orientation_ = value;
}

}  // namespace evoconv
