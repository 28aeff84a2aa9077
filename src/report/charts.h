// Charts as inline SVG, which needs no script and scales to any width.
#pragma once

#include <string>
#include <vector>

namespace evoconv {

struct Point {
  double x = 0;
  double y = 0;
  double low = y;  ///< the ends of a band around the line
  double high = y;
};

struct Series {
  std::string name{};
  std::vector<Point> points{};
  int colour = 0;
  bool has_dots = false;
};

struct Axis {
  std::string label{};
  bool is_logarithmic = false;
};

/// Lines over bands. Named series get a legend.
std::string line_chart(std::string_view title, const Axis& x, const Axis& y, const std::vector<Series>& series);

struct Bar {
  std::string name;
  double share = 0;
  std::string note;
};

std::string bar_chart(std::string_view title, const std::vector<Bar>& bars);

/// A row for each true class. Cells are shaded by their share of the row.
std::string confusion_chart(const std::vector<std::string>& classes, const std::vector<std::vector<int>>& counts);

}  // namespace evoconv
