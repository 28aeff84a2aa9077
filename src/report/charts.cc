#include "report/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "base/arithmetic.h"
#include "report/markup.h"

namespace evoconv {
namespace {

constexpr double kWidth = 360;
constexpr std::array kColours{"#1767b3", "#d9730d", "#2a8a4a", "#9b3fb5", "#c2401c", "#0f8b99", "#7a6a1f", "#5b6775"};

std::string figure(std::string_view title, double width, double height, std::string_view body) {
  return fmt::format(
      R"(<div><h3>{0}</h3><svg viewBox="0 0 {1} {2}" role="img" aria-label="{0}" font-size="11" fill="#5b6775">{3}</svg></div>)"
      "\n",
      escaped(title), width, height, body);
}

std::string text_at(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor, escaped(text));
}

/// Cut between whole UTF-8 letters.
std::string shortened(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xC0U) == 0x80U) --most;
  return std::string(text.substr(0, most)) + "…";
}

/// From values to places on the page.
class Scale {
 public:
  Scale(std::vector<double> values, bool is_logarithmic, double begin, double end) : begin_(begin), end_(end) {
    std::erase_if(values, [](double value) { return !std::isfinite(value); });
    const auto [low, high] = values.empty() ? std::ranges::minmax_result<double>{0, 1} : std::ranges::minmax(values);
    is_logarithmic_ = is_logarithmic && low > 0 && high > 4 * low;
    const double margin = high > low ? 0.04 * (warp(high) - warp(low)) : std::max(0.05 * std::abs(low), 1.0);
    low_ = low == 0 ? 0 : warp(low) - margin;
    high_ = warp(high) + margin;
  }

  double operator()(double value) const { return std::lerp(begin_, end_, (warp(value) - low_) / (high_ - low_)); }

  /// Round values, six at most.
  [[nodiscard]] std::vector<double> ticks() const {
    constexpr int kMost = 6;
    std::vector<double> ticks;
    const double unit = is_logarithmic_ ? 1 : std::pow(10, std::floor(std::log10((high_ - low_) / kMost)));
    for (const double factor : {1, 2, 5, 10, 100}) {
      ticks.clear();
      const double step = unit * factor;
      for (double i = std::floor(low_ / step); i * step <= high_ && count_of(ticks) <= kMost;
           i = std::max(i + 1, std::nextafter(i, INFINITY))) {
        for (const double times : {1, 2, 5}) {
          const double tick = is_logarithmic_ ? times * std::pow(10, i * step) : i * step;
          const bool is_wanted = times == 1 || (is_logarithmic_ && high_ - low_ < 2);
          if (is_wanted && warp(tick) >= low_ && warp(tick) <= high_) ticks.push_back(tick);
        }
      }
      if (count_of(ticks) <= kMost) break;
    }
    return ticks;
  }

 private:
  [[nodiscard]] double warp(double value) const { return is_logarithmic_ ? std::log10(value) : value; }

  double begin_;
  double end_;
  bool is_logarithmic_ = false;
  double low_ = 0;
  double high_ = 1;
};

std::string tick_text(double value) { return std::abs(value) < 1000 ? fmt::format("{:.5g}", value) : brief(value); }

std::string draw(const Series& series, const Scale& across, const Scale& up) {
  std::string line;
  std::string band;
  std::string dots;
  const char* colour = kColours[series.colour % kColours.size()];
  for (const Point& point : series.points) {
    line += fmt::format("{:.1f},{:.1f} ", across(point.x), up(point.y));
    band += fmt::format("{:.1f},{:.1f} ", across(point.x), up(point.high));
    if (!series.has_dots && series.points.size() > 1) continue;
    dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.5" fill="{}"><title>{}: {:.4g}</title></circle>)",
                        across(point.x), up(point.y), colour, brief(point.x), point.y);
  }
  for (const Point& point : std::views::reverse(series.points))
    band += fmt::format("{:.1f},{:.1f} ", across(point.x), up(point.low));
  return fmt::format(
      R"(<polygon points="{1}" fill="{0}" opacity="0.18"/><polyline points="{2}" fill="none" stroke="{0}" stroke-width="1.6"/>{3})",
      colour, band, line, dots);
}

}  // namespace

std::string line_chart(std::string_view title, const Axis& x, const Axis& y, const std::vector<Series>& series) {
  constexpr double kLeft = 52;
  constexpr double kTop = 8;
  constexpr double kBottom = 176;
  std::vector<double> xs;
  std::vector<double> ys;
  for (const Series& one : series) {
    for (const Point& point : one.points) {
      xs.push_back(point.x);
      ys.insert(ys.end(), {point.low, point.high});
    }
  }
  const Scale across(xs, x.is_logarithmic, kLeft, kWidth - 12);
  const Scale up(ys, y.is_logarithmic, kBottom, kTop);
  std::string body;
  for (const double tick : up.ticks()) {
    body += fmt::format(R"(<path d="M{} {:.1f}H{}" stroke="#dde2e8"/>)", kLeft, up(tick), kWidth - 12) +
            text_at(kLeft - 5, up(tick) + 4, "end", tick_text(tick));
  }
  for (const double tick : across.ticks()) body += text_at(across(tick), kBottom + 14, "middle", tick_text(tick));
  body += text_at((kLeft + kWidth) / 2, kBottom + 29, "middle", x.label);
  body +=
      fmt::format(R"svg(<g transform="rotate(-90)">{}</g>)svg", text_at(-(kTop + kBottom) / 2, 10, "middle", y.label));
  double height = kBottom + 36;
  for (const Series& one : series) {
    body += draw(one, across, up);
    if (one.name.empty()) continue;
    height += 14;
    body += fmt::format(R"(<g fill="{}">{}</g>)", kColours[one.colour % kColours.size()],
                        text_at(kLeft, height - 5, "start", "● " + shortened(one.name, 52)));
  }
  return figure(title, kWidth, height, body);
}

std::string bar_chart(std::string_view title, const std::vector<Bar>& bars) {
  constexpr double kLeft = 104;
  constexpr double kLength = 150;
  constexpr double kRow = 15;
  std::string body;
  double y = 0;
  for (const Bar& bar : bars) {
    y += kRow;
    body += text_at(kLeft - 5, y, "end", shortened(bar.name, 18)) +
            text_at(kLeft + bar.share * kLength + 5, y, "start", bar.note);
    body += fmt::format(R"(<rect x="{}" y="{}" width="{:.1f}" height="11" fill="{}"/>)", kLeft, y - 9,
                        std::max(bar.share * kLength, 0.5), kColours[0]);
  }
  return figure(title, kWidth, y + 8, body);
}

std::string confusion_chart(const std::vector<std::string>& classes, const std::vector<std::vector<int>>& counts) {
  constexpr int kMostLabelled = 24;
  const int size = count_of(classes);
  const double margin = size <= kMostLabelled ? 84 : 2;
  const double cell = std::min(60.0, (480 - margin) / size);
  std::string body =
      fmt::format(R"(<rect x="{0}" y="{0}" width="{1:.1f}" height="{1:.1f}" fill="#f5f7f9"/>)", margin, cell * size);
  for (int row = 0; row < size; ++row) {
    const double y = margin + row * cell;
    if (size <= kMostLabelled) {
      const std::string name = shortened(classes[row], 12);
      body += text_at(margin - 5, y + cell / 2 + 4, "end", name);
      body += fmt::format(R"svg(<g transform="rotate(-90)">{}</g>)svg",
                          text_at(5 - margin, y + cell / 2 + 4, "start", name));
    }
    const double images = std::reduce(counts.at(row).begin(), counts.at(row).end());
    for (int column = 0; column < size; ++column) {
      const int count = counts[row].at(column);
      if (count == 0) continue;
      const double shade = 0.1 + 0.9 * std::sqrt(count / images);
      const double x = margin + column * cell;
      body += fmt::format(
          R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" fill="{}" opacity="{:.2f}"><title>{} taken for {}: {}</title></rect>)",
          x, y, cell, cell, kColours[row == column ? 0 : 4], shade, escaped(classes[row]), escaped(classes[column]),
          count);
      if (cell < 26) continue;
      body += fmt::format(R"(<g fill="{}" pointer-events="none">{}</g>)", shade > 0.6 ? "#fff" : "#1c2530",
                          text_at(x + cell / 2, y + cell / 2 + 4, "middle", brief(count)));
    }
  }
  return figure("Confusion: a row for each true class", 482, margin + cell * size + 2, body);
}

}  // namespace evoconv
