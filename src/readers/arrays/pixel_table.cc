#include "readers/arrays/pixel_table.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/arithmetic.h"
#include "base/text.h"
#include "readers/arrays/array.h"
#include "readers/files/csv_rows.h"
#include "readers/files/names.h"

namespace evoconv {
namespace {

using Row = std::span<const std::string>;

std::optional<float> pixel_in(std::string cell) {
  if (const auto whole = parse_number<int>(cell)) return static_cast<float>(*whole);
  std::ranges::replace(cell, ',', '.');
  return parse_number<float>(cell);
}

/// numpy.savetxt writes 7 as 7.000000000000000000e+00.
std::string label_in(const std::string& cell) {
  const auto number = cell.find('.') != std::string::npos ? parse_number<double>(cell) : std::nullopt;
  return number && *number == std::floor(*number) ? fmt::format("{:.0f}", *number + 0.0) : cell;
}

bool is_header(Row row) {
  const auto numbers = std::ranges::count_if(row, [](const std::string& cell) { return pixel_in(cell).has_value(); });
  // pandas numbers its columns, and leaves the index's name blank.
  const auto counts_from = [&](std::size_t start) {
    for (std::size_t i = 1; i + 1 < row.size(); ++i) {
      if (row[i] != std::to_string(i - start)) return false;
    }
    return true;
  };
  const bool counts_up = counts_from(0) || counts_from(1);
  return 2 * numbers < std::ssize(row) || counts_up || row[0].empty() || names_labels(row[0]) ||
         names_labels(row.back());
}

class PixelTable {
 public:
  PixelTable(Tree& tree, int file) : tree_(&tree), file_(file) {}

  /// False if the rows are no images.
  bool find_columns(const DataSettings& settings) {
    constexpr std::size_t kHead = 1 << 20;
    constexpr int kFewestColumns = 16;
    const std::string head = tree_->head(file_, kHead);
    if (head.find('\0') != std::string::npos && extension_of(tree_->paths()[file_]) != "csv") return false;
    // Where semicolons or tabs part the cells, commas are decimal marks.
    const auto weight = [&](char letter) { return std::ranges::count(head, letter) * (letter == ',' ? 1 : 2); };
    delimiter_ = std::ranges::max(kDelimiters, {}, weight);
    std::vector<std::string> first;
    for_each_row(*open_memory(head), delimiter_, [&](Row row) {
      if (first.empty() && count_of(row) >= kFewestColumns) first.assign(row.begin(), row.end());
      titles_ += first.empty() ? 1 : 0;
    });
    if (first.empty()) return false;
    width_ = count_of(first);
    const bool has_header = is_header(first);
    titles_ += has_header ? 1 : 0;
    if (has_header && names_row_numbers(first[0])) first_pixel_ = 1;
    const auto shape_of = [&](int pixels) { return image_shape_of({.sides = {1, pixels}}, settings); };
    const std::optional<Shape> bare = shape_of(width_ - first_pixel_);
    const std::optional<Shape> shape = bare ? bare : shape_of(width_ - first_pixel_ - 1);
    if (!shape) return false;
    shape_ = *shape;
    if (bare) return true;
    // Pixels' columns have numbers in their names.
    const auto is_label = [&](const std::string& name) {
      if (!settings.labels.empty()) return lower_case(name) == lower_case(settings.labels);
      return has_header && (names_labels(name) || name.find_first_of("0123456789") == std::string::npos);
    };
    label_ = is_label(first.back()) ? width_ - 1 : first_pixel_;
    may_end_in_label_ = !is_label(first[label_]);
    return true;
  }

  [[nodiscard]] bool has_labels() const { return label_ >= 0; }

  /// Reads the rows once, to count them and to see what they hold.
  ArraySource source() && {
    ArraySource source{tree_->name(file_), split_in(tree_->paths()[file_]).value_or(Split::train), 0, shape_};
    std::array<std::map<std::string, int>, 2> ends;
    std::array<bool, 2> are_bytes{true, true};
    const auto is_byte = [](const std::string& cell) { return parse_number<std::uint8_t>(cell).has_value(); };
    for_each_image([&](Row row) {
      ++source.count;
      const Row cells = row.subspan(first_pixel_);
      source.holds_bytes = source.holds_bytes && std::ranges::all_of(cells.subspan(1, cells.size() - 2), is_byte);
      for (const int end : {0, 1}) {
        const std::string& cell = end == 0 ? cells.front() : cells.back();
        if (may_end_in_label_) ++ends[end][cell];
        are_bytes[end] = are_bytes[end] && is_byte(cell);
      }
    });
    if (source.count == 0) refuse("{} has no rows of pixels", source.name);
    // A corner pixel is either nearly constant, or more varied than the labels.
    const auto is_flat = [&](const auto& counts) {
      return std::ranges::any_of(counts, [&](const auto& entry) { return entry.second >= 0.9 * source.count; });
    };
    if (may_end_in_label_ && !is_flat(ends[1]) && (is_flat(ends[0]) || ends[1].size() < ends[0].size() / 2))
      label_ = width_ - 1;
    source.holds_bytes =
        source.holds_bytes && (label_ == first_pixel_ || are_bytes[0]) && (label_ == width_ - 1 || are_bytes[1]);
    source.read = [table = *this, as_bytes = source.holds_bytes](const ImageSink& sink) { table.read(as_bytes, sink); };
    return source;
  }

 private:
  void for_each_image(const std::function<void(Row)>& use) const {
    naming(tree_->name(file_), [&] {
      int number = 0;
      for_each_row(*unzipped(tree_->open(file_)), delimiter_, [&](Row row) {
        if (++number <= titles_) return;
        if (count_of(row) != width_) refuse("has {} cells in row {}, not {}", row.size(), number, width_);
        use(row);
      });
    });
  }

  void read(bool as_bytes, const ImageSink& sink) const {
    std::vector<std::uint8_t> bytes;
    std::vector<float> values;
    for_each_image([&](Row row) {
      bytes.clear();
      values.clear();
      for (const std::string& cell : row.subspan(first_pixel_ + (label_ == first_pixel_ ? 1 : 0), shape_.size())) {
        if (as_bytes) {
          bytes.push_back(parse_number<std::uint8_t>(cell).value_or(0));
        } else if (const auto value = pixel_in(cell)) {
          values.push_back(*value);
        } else {
          refuse("has '{}' where a pixel's value should be", cell);
        }
      }
      if (has_labels() && row[label_].empty()) refuse("has a row without a label");
      sink(has_labels() ? label_in(row[label_]) : "", {shape_, bytes, values});
    });
  }

  Tree* tree_;
  int file_;
  char delimiter_ = ',';
  int titles_ = 0;  ///< rows before the first image
  int width_ = 0;
  int first_pixel_ = 0;  ///< or the label before it
  int label_ = -1;
  bool may_end_in_label_ = false;
  Shape shape_;
};

}  // namespace

std::optional<ArraySource> open_pixel_table(Tree& tree, int file, const DataSettings& settings, bool needs_labels) {
  PixelTable table(tree, file);
  if (!naming(tree.name(file), [&] { return table.find_columns(settings); })) return std::nullopt;
  if (needs_labels && !table.has_labels()) return std::nullopt;
  return std::move(table).source();
}

ArraySources find_pixel_rows(Tree& tree, std::span<const int> files, const DataSettings& settings) {
  ArraySources sources;
  for (const int file : files) {
    if (auto source = open_pixel_table(tree, file, settings, true)) sources.push_back(std::move(*source));
  }
  return sources;
}

}  // namespace evoconv
