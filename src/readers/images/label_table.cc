#include "readers/images/label_table.h"

#include <algorithm>
#include <set>

#include "base/arithmetic.h"
#include "base/text.h"
#include "readers/files/csv_rows.h"
#include "readers/files/names.h"

namespace evoconv {
namespace {

using Row = LabelTable::Row;
constexpr int kMostColumns = 2000;

std::vector<Row> rows_of(std::string_view text, char delimiter) {
  std::vector<Row> rows;
  for_each_row(*open_memory(text), delimiter, [&](std::span<const std::string> cells) {
    if (count_of(cells) > kMostColumns) cells = cells.first(kMostColumns);
    rows.emplace_back(cells.begin(), cells.end());
  });
  return rows;
}

struct Guess {
  char delimiter = ',';
  int column = -1;
  int first_row = 0;
  double score = 0;
};

/// Row numbers and labels can be the names of files too, but a column of true names has no repeats, and an extension
/// or a header that says so.
Guess guess_image_column(std::string_view text, std::string_view path, ImageFinder& finder) {
  constexpr std::size_t kSampleBytes = 1 << 15;
  Guess best;
  for (const char delimiter : kDelimiters) {
    const std::vector<Row> rows = rows_of(text.substr(0, kSampleBytes), delimiter);
    const int width = rows.empty() ? 0 : count_of(std::ranges::max(rows, {}, &Row::size));
    for (int column = 0; column < width && width > 1; ++column) {
      Guess guess{delimiter, column};
      std::set<std::string_view> found;
      double weight = 1;
      for (int row = 0; row < count_of(rows); ++row) {
        if (column >= count_of(rows[row])) continue;
        const std::string& cell = rows[row][column];
        if (finder.find(cell, path).empty()) {
          if (found.empty())
            weight = names_labels(cell) ? 0.1 : lower_case(cell) == "id" ? 0.9 : names_row_numbers(cell) ? 0.3 : 1;
          continue;
        }
        if (found.empty()) guess.first_row = row;
        if (found.insert(cell).second) guess.score += has_image_extension(cell) ? 10 : weight;
      }
      if (guess.score > best.score) best = guess;
    }
  }
  return best;
}

bool is_zero(std::string_view cell) {
  return parse_number<double>(cell) == 0 || lower_case(cell) == "false" || cell.empty();
}
bool is_one(std::string_view cell) { return parse_number<double>(cell) == 1 || lower_case(cell) == "true"; }

}  // namespace

std::optional<LabelTable> LabelTable::read(std::string_view text, std::string_view path, ImageFinder& finder) {
  const Guess guess = guess_image_column(text, path, finder);
  if (guess.column < 0) return std::nullopt;
  LabelTable table;
  table.image_ = guess.column;
  table.rows_ = rows_of(text, guess.delimiter);
  table.take_header(guess.first_row);
  return table;
}

/// Before the first row that names an image come titles, the header, and rows whose files are missing.
void LabelTable::take_header(int first_named) {
  const auto is_wide = [](const Row& row) { return count_of(row) - std::ranges::count(row, "") > 1; };
  int start = first_named;
  while (start > 0 && has_image_extension(image(rows_[start - 1]))) --start;
  int header = start - 1;
  while (header >= 0 && !std::ranges::any_of(rows_[header], names_labels)) --header;
  if (header < 0 || !is_wide(rows_[header])) {
    header = start - 1;
    while (header >= 0 && !is_wide(rows_[header])) --header;
  }
  if (header >= 0) header_ = rows_[header];
  rows_.erase(rows_.begin(), rows_.begin() + (header >= 0 ? header + 1 : start));
  std::erase(rows_, header_);  // repeated, where files were joined
  const int width = count_of(std::ranges::max(rows_, {}, &Row::size));
  const auto wider =
      std::ranges::find_if(rows_, [&](const Row& row) { return header >= 0 && row.size() > header_.size(); });
  if (wider != rows_.end() &&
      std::ranges::any_of(rows_, [&](const Row& row) { return row.size() == header_.size(); })) {
    refuse("has more cells than its header in the row '{}'; put quotes around a value that holds the delimiter",
           fmt::join(*wider, ","));
  }
  while (count_of(header_) < width) header_.push_back(std::to_string(header_.size() + 1));
}

std::string LabelTable::cell(const Row& row, int column) {
  return column >= 0 && column < count_of(row) ? row[column] : "";
}

int LabelTable::column_named(std::string_view name) const {
  const auto found =
      std::ranges::find(header_, lower_case(name), [](const std::string& cell) { return lower_case(cell); });
  return name.empty() || found == header_.end() ? -1 : static_cast<int>(found - header_.begin());
}

std::vector<int> LabelTable::spare_columns() const {
  std::vector<int> columns;
  for (int column = 0; column < count_of(header_); ++column) {
    const bool is_used = column == image_ || column == split_ || column == group_ || names_row_numbers(header_[column]);
    if (!is_used && !all_cells(column, std::mem_fn(&std::string::empty))) columns.push_back(column);
  }
  return columns;
}

bool LabelTable::is_one_hot(const std::vector<int>& columns) const {
  const auto is_binary = [&](int column) {
    return all_cells(column, [](const auto& cell) { return is_zero(cell) || is_one(cell); });
  };
  return std::ranges::all_of(columns, is_binary) && std::ranges::all_of(rows_, [&](const Row& row) {
           return std::ranges::count_if(columns, [&](int column) { return is_one(cell(row, column)); }) <= 1;
         });
}

bool LabelTable::holds_splits(int column) const {
  std::set<Split> splits;
  std::set<std::string> others;
  for (const Row& row : rows_) {
    if (const auto split = split_named(cell(row, column))) {
      splits.insert(*split);
    } else if (!cell(row, column).empty()) {
      others.insert(cell(row, column));
    }
  }
  if (splits.size() > 1 && others.size() == 1) {
    refuse("has '{}' among the splits in its column '{}'; make it train, validation or test", *others.begin(),
           header_[column]);
  }
  return !splits.empty() && others.empty();
}

bool LabelTable::is_prediction() const {
  return header_.size() >= 3 && Row(header_.begin(), header_.begin() + 3) == Row{"path", "class", "confidence"};
}

std::string LabelTable::guessed_column() const {
  return labels_.size() == 1 && !names_labels(header_[labels_[0]]) ? header_[labels_[0]] : "";
}

bool LabelTable::choose_columns(const DataSettings& settings) {
  group_ = column_named(settings.group_by);
  const int named = column_named(settings.labels);
  for (int column = 0; column < count_of(header_); ++column) {
    if (column != named && !names_labels(header_[column]) && holds_splits(column)) split_ = column;
  }
  const std::vector<int> spare = spare_columns();
  std::ranges::copy_if(spare, std::back_inserter(labels_), [&](int column) { return names_labels(header_[column]); });
  if (named >= 0) {
    labels_ = {named};
  } else if (spare.empty()) {
    return false;
  } else if (settings.labels.empty() && (spare.size() == 1 || is_one_hot(spare))) {
    labels_ = spare;
  } else if (!settings.labels.empty() || labels_.size() != 1) {
    Row names;
    for (const int column : spare) names.push_back(header_[column]);
    refuse("{}; name the labels with --labels COLUMN, from: {}. If folders are the classes, use --labels outer",
           settings.labels.empty() ? "has several columns that could hold the labels"
                                   : fmt::format("has no column '{}'", settings.labels),
           fmt::join(names, ", "));
  }
  return true;
}

std::string LabelTable::label(const Row& row) const {
  if (labels_.size() == 1) return cell(row, labels_[0]);
  const auto hot = std::ranges::find_if(labels_, [&](int column) { return is_one(cell(row, column)); });
  return hot == labels_.end() ? "" : header_[*hot];
}

std::optional<Split> LabelTable::split(const Row& row) const { return split_named(cell(row, split_)); }

}  // namespace evoconv
