#include "report/markup.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <vector>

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

std::string warning_paragraphs(const std::vector<std::string>& warnings) {
  std::string html;
  for (const std::string& warning : warnings)
    html += fmt::format(R"(<p class="warning">Warning: {}.</p>)", escaped(warning));
  return html;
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

}  // namespace evoconv
