#include "report/markup.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <spng.h>

#include <cmath>
#include <memory>
#include <vector>

#include "base/error.h"
#include "embedded/style.css.h"

namespace evoconv {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (std::string_view("&<>\"'").find(letter) != std::string_view::npos) {
      safe += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      safe += static_cast<unsigned char>(letter) < ' ' && letter != '\n' ? ' ' : letter;
    }
  }
  return safe;
}

std::string percent(double fraction) { return fmt::format("{:.2f}%", 100 * fraction); }

std::string brief(double value) {
  constexpr std::array kUnits{"", "k", "M", "G", "T", "P", "E"};
  std::size_t unit = 0;
  for (; std::abs(value) >= 999.5 && unit + 1 < kUnits.size(); ++unit) value /= 1000;
  return fmt::format("{:.3g}{}", value, kUnits[unit]);
}

std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::string html = R"(<div class="scroll"><table>)";
  for (const auto& row : rows) {
    html += &row == rows.data() ? fmt::format("<tr><th>{}</tr>\n", fmt::join(row, "<th>"))
                                : fmt::format("<tr><td>{}</tr>\n", fmt::join(row, "<td>"));
  }
  return html + "</table></div>\n";
}

std::string page(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,"><title>{0}</title><style>{1}</style></head>
<body><main><h1>{0}</h1>
{2}</main></body></html>
)",
                     escaped(title), embedded::kStyleCss, body);
}

std::string png_uri(std::span<const std::uint8_t> pixels, const Shape& shape) {
  std::vector<std::uint8_t> shown;
  const int channels = shape.channels >= 3 ? 3 : 1;
  for (std::size_t at = 0; at < pixels.size(); at += shape.channels)
    shown.insert(shown.end(), &pixels[at], &pixels[at] + channels);
  const std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> encoder(spng_ctx_new(SPNG_CTX_ENCODER), spng_ctx_free);
  spng_ihdr header{};
  header.width = shape.width;
  header.height = shape.height;
  header.bit_depth = 8;
  header.color_type = channels == 3 ? SPNG_COLOR_TYPE_TRUECOLOR : SPNG_COLOR_TYPE_GRAYSCALE;
  spng_set_option(encoder.get(), SPNG_ENCODE_TO_BUFFER, 1);
  spng_set_option(encoder.get(), SPNG_IMG_COMPRESSION_LEVEL, 1);
  spng_set_ihdr(encoder.get(), &header);
  int status = spng_encode_image(encoder.get(), shown.data(), shown.size(), SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
  std::size_t size = 0;
  const std::unique_ptr<void, void (*)(void*)> png(
      status == 0 ? spng_get_png_buffer(encoder.get(), &size, &status) : nullptr, std::free);
  if (status != 0) fail("cannot encode a PNG: {}", spng_strerror(status));
  std::string text((size + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), static_cast<unsigned char*>(png.get()),
                              static_cast<int>(size)));
  return "data:image/png;base64," + text;
}

}  // namespace evoconv
