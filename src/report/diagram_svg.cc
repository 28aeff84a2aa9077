// Lays a diagram out in columns, from left to right.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "base/text.h"
#include "report/diagram.h"
#include "report/markup.h"

namespace evoconv {
namespace {

constexpr double kBoxWidth = 62;
constexpr double kBoxHeight = 28;
constexpr double kRow = 34;
constexpr double kTitle = 34;
/// More arrows than this have no room for labels.
constexpr int kMostLabelled = 30;

class Layout {
 public:
  explicit Layout(const Diagram& diagram)
      : diagram_(diagram),
        sources_(diagram.boxes.size()),
        columns_(diagram.boxes.size(), -1),
        rows_(diagram.boxes.size()) {
    std::vector<int> targets(diagram.boxes.size());
    for (const Diagram::Arrow& arrow : diagram.arrows) {
      sources_[arrow.to].push_back(arrow.from);
      ++targets[arrow.from];
    }
    for (int box = 0; box < count_of(columns_); ++box) last_column_ = std::max(last_column_, column_of(box));
    const bool are_chains = std::ranges::max(targets) <= 1 &&
                            std::ranges::all_of(sources_, [](const auto& list) { return list.size() <= 1; });
    for (int box = 0; box < count_of(columns_); ++box) {
      if (targets[box] == 0) columns_[box] = last_column_;
    }
    are_chains ? stack_chains() : order_columns();
    has_labels_ = count_of(diagram.arrows) <= kMostLabelled && !diagram.arrows.at(0).label.empty();
  }

  [[nodiscard]] double width() const { return x_of(last_column_) + kBoxWidth + 8; }
  [[nodiscard]] double height() const { return kTitle + height_ * kRow + (has_labels_ ? 56 : 12); }

  [[nodiscard]] std::string svg() const {
    std::string text =
        fmt::format(R"(<text x="8" y="16" text-anchor="start" font-size="13" font-weight="600">{}</text>)",
                    escaped(diagram_.title));
    for (const Diagram::Arrow& arrow : diagram_.arrows) text += draw(arrow);
    for (int i = 0; i < count_of(diagram_.boxes); ++i) {
      constexpr std::array kFills{"#e4e8ed", "#cfe3f6", "#fbe3c8"};
      const auto& [label, detail, tone] = diagram_.boxes[i];
      const double x = x_of(columns_[i]);
      // A long class name is squeezed, not cut.
      const std::string squeeze = label.size() > 11 ? R"( textLength="58" lengthAdjust="spacingAndGlyphs")" : "";
      text += fmt::format(
          R"(<rect x="{}" y="{:.1f}" width="{}" height="{}" rx="6" fill="{}" stroke="#8a96a3"/><text x="{}" y="{:.1f}"{}>{}</text>)",
          x, y_of(i) - kBoxHeight / 2, kBoxWidth, kBoxHeight, kFills[static_cast<int>(tone)], x + kBoxWidth / 2,
          y_of(i) + (detail.empty() ? 4 : -1), squeeze, escaped(label));
      if (!detail.empty())
        text += fmt::format(R"(<text x="{}" y="{:.1f}" font-size="9" fill="#5b6775">{}</text>)", x + kBoxWidth / 2,
                            y_of(i) + 10, escaped(detail));
    }
    return text;
  }

 private:
  /// One past its sources'. Paths may take two nodes in either order, so a cycle is cut where it is met.
  int column_of(int box) {
    if (columns_[box] >= 0) return columns_[box];
    int column = columns_[box] = 0;
    for (const int source : sources_[box]) column = std::max(column, column_of(source) + 1);
    return columns_[box] = column;
  }

  void stack_chains() {
    for (int box = 0; box < count_of(rows_); ++box)
      rows_[box] = sources_[box].empty() ? height_++ : rows_[sources_[box][0]];
  }

  /// Each box goes as near as it can to the mean row of its sources.
  void order_columns() {
    std::vector<std::vector<int>> members(last_column_ + 1);
    for (int box = 0; box < count_of(columns_); ++box) members[columns_[box]].push_back(box);
    // Staggered rows keep long arrows from hiding behind the boxes between.
    const bool staggers = count_of(diagram_.arrows) > kMostLabelled;
    for (const auto& column : members) height_ = std::max(height_, count_of(column));
    if (staggers) height_ = std::max(height_, last_column_ / 2);
    for (int at = 0; at <= last_column_; ++at) {
      std::vector<int>& column = members[at];
      if (at < last_column_) {
        std::ranges::stable_sort(column, {}, [&](int box) {
          double sum = 0;
          for (const int source : sources_[box]) sum += rows_[source] / count_of(sources_[box]);
          return sum;
        });
      }
      const double offset = staggers && at > 0 && at < last_column_ ? 0.15 + 0.7 * std::fmod(at * 0.618, 1) : 0.5;
      const double spacing = 1.0 * height_ / std::max(count_of(column), 1);
      for (int i = 0; i < count_of(column); ++i) rows_[column[i]] = i * spacing + offset * (spacing - 1);
    }
  }

  [[nodiscard]] double x_of(int column) const { return 8 + column * (kBoxWidth + (has_labels_ ? 76 : 34)); }
  [[nodiscard]] double y_of(int box) const { return kTitle + (has_labels_ ? 22 : 0) + (rows_[box] + 0.5) * kRow; }

  [[nodiscard]] std::string draw(const Diagram::Arrow& arrow) const {
    const double x0 = x_of(columns_[arrow.from]) + kBoxWidth;
    const double x1 = x_of(columns_[arrow.to]);
    const double y0 = y_of(arrow.from);
    const double y1 = y_of(arrow.to);
    const bool passes_boxes =
        columns_[arrow.to] != columns_[arrow.from] + 1 && y0 == y1 && sources_[arrow.to].size() > 1;
    const double sag = passes_boxes ? 36 : 0;
    const double reach = std::max(std::abs(x1 - x0) * (passes_boxes ? 0.1 : 0.5), 16.0);
    std::string text = fmt::format(
        R"svg(<path d="M{:.0f} {:.1f}C{:.0f} {:.1f} {:.0f} {:.1f} {:.0f} {:.1f}" fill="none" stroke="{}" opacity="{}" marker-end="url(#tip)"><title>{}</title></path>)svg",
        x0, y0, x0 + reach, y0 + sag, x1 - reach, y1 + sag, x1, y1, arrow.is_pooling ? "#d9730d" : "#1767b3",
        count_of(diagram_.arrows) > 4 * kMostLabelled ? 0.3 : 0.75, escaped(arrow.label));
    const auto lines = split_text(has_labels_ ? std::string_view(arrow.label) : "", "\n");
    for (int i = 0; i < count_of(lines); ++i) {
      const double y = (y0 + y1) / 2 + (passes_boxes ? sag + 2 + 10 * i : 6 - 10 * (count_of(lines) - i));
      text += fmt::format(R"(<text x="{:.0f}" y="{:.1f}" font-size="9" fill="#5b6775">{}</text>)", (x0 + x1) / 2, y,
                          escaped(lines[i]));
    }
    return text;
  }

  const Diagram& diagram_;
  std::vector<std::vector<int>> sources_;
  std::vector<int> columns_;
  std::vector<double> rows_;
  int last_column_ = 0;
  int height_ = 0;  ///< in rows
  bool has_labels_ = false;
};

}  // namespace

std::string to_svg(const std::vector<Diagram>& diagrams) {
  std::string body;
  double width = 0;
  double height = 0;
  for (const Diagram& diagram : diagrams) {
    const Layout layout(diagram);
    body += fmt::format(R"svg(<g transform="translate(0 {})">{}</g>)svg", height, layout.svg());
    width = std::max(width, layout.width());
    height += layout.height();
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" style="min-width:{3:.0f}px" role="img" font-family="sans-serif" font-size="11" text-anchor="middle" fill="#1c2530"><marker id="tip" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="6" markerHeight="6" orient="auto"><path d="M0 0L6 3L0 6z" fill="#5b6775"/></marker>{2}</svg>)"
      "\n",
      width, height, body, std::min(width * 0.7, 1000.0));
}

}  // namespace evoconv
