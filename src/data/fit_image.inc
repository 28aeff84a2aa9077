/* Scales an image to fit the target, by averaging areas, and centres it on mid grey. Pixels are [row][column][channel]
   bytes, and `pitch` is the bytes from one source row to the next. One channel and three convert into each other. The
   arithmetic is in integers, so every machine gets the same bytes. */
static void fit_image(const uint8_t* source, int height, int width, int channels, size_t pitch, uint8_t* target,
                      int target_height, int target_width, int target_channels) {
  const int64_t area = (int64_t)height * width;
  int64_t rows = ((int64_t)2 * height * target_width + width) / (2 * width);
  int64_t columns = ((int64_t)2 * width * target_height + height) / (2 * height);
  rows = rows < 1 ? 1 : rows > target_height ? target_height : rows;
  columns = columns < 1 ? 1 : columns > target_width ? target_width : columns;
  memset(target, 128, (size_t)target_height * target_width * target_channels);
  target += ((target_height - rows) / 2 * target_width + (target_width - columns) / 2) * target_channels;

  /* Lengths are in units of which a source row has `rows` and a target row `height`; columns likewise. */
  for (int64_t y = 0; y < rows; ++y) {
    const int64_t top = y * height;
    const int64_t first_row = top / rows;
    for (int64_t x = 0; x < columns; ++x) {
      const int64_t left = x * width;
      const int64_t first = left / columns;
      const int64_t last = (left + width - 1) / columns;
      const int64_t cut_left = left - first * columns;
      const int64_t cut_right = (last + 1) * columns - left - width;
      uint8_t* pixel = target + (y * target_width + x) * target_channels;
      int64_t luma = 128;
      for (int channel = 0; channel < channels; ++channel) {
        int64_t sum = area / 2;
        for (int64_t row = first_row; row * rows < top + height; ++row) {
          const uint8_t* line = source + (size_t)row * pitch + channel;
          const int64_t from = row * rows > top ? row * rows : top;
          const int64_t to = (row + 1) * rows < top + height ? (row + 1) * rows : top + height;
          int64_t whole = 0;
          for (int64_t column = first; column <= last; ++column) whole += line[column * channels];
          sum +=
              (to - from) * (whole * columns - cut_left * line[first * channels] - cut_right * line[last * channels]);
        }
        sum /= area;
        if (channels == target_channels) {
          pixel[channel] = (uint8_t)sum;
        } else if (channels == 1) {
          pixel[0] = pixel[1] = pixel[2] = (uint8_t)sum;
        } else {
          luma += sum * (channel == 0 ? 77 : channel == 1 ? 150 : 29);
          pixel[0] = (uint8_t)(luma / 256);
        }
      }
    }
  }
}
