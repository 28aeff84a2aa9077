#pragma once

#include <algorithm>

#include "readers/images/image_finder.h"
#include "readers/options.h"

namespace evoconv {

/// A CSV or TSV file in which one column names images. Faults are InputErrors whose text goes on from its name.
class LabelTable {
 public:
  using Row = std::vector<std::string>;

  /// Finds the delimiter, that column and the header. Nothing if no column names images.
  static std::optional<LabelTable> read(std::string_view text, std::string_view path, ImageFinder& finder);

  /// Picks the label, split and group columns. False if there is no label.
  bool choose_columns(const DataSettings& settings);

  /// Whether `predict` wrote it.
  [[nodiscard]] bool is_prediction() const;

  /// The label column's name if nothing in it says that it holds labels, else empty.
  [[nodiscard]] std::string guessed_column() const;

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }

  [[nodiscard]] std::string image(const Row& row) const { return cell(row, image_); }
  /// Empty if the row has none.
  [[nodiscard]] std::string label(const Row& row) const;
  [[nodiscard]] std::optional<Split> split(const Row& row) const;
  [[nodiscard]] std::string group(const Row& row) const { return cell(row, group_); }

 private:
  static std::string cell(const Row& row, int column);
  void take_header(int first_named);
  [[nodiscard]] int column_named(std::string_view name) const;
  [[nodiscard]] std::vector<int> spare_columns() const;
  [[nodiscard]] bool holds_splits(int column) const;
  [[nodiscard]] bool is_one_hot(const std::vector<int>& columns) const;

  template <class Predicate>
  [[nodiscard]] bool all_cells(int column, Predicate holds) const {
    return std::ranges::all_of(rows_, [&](const Row& row) { return holds(cell(row, column)); });
  }

  Row header_;  ///< columns without a name get their number, from 1
  std::vector<Row> rows_;
  int image_ = -1;
  int split_ = -1;
  int group_ = -1;
  std::vector<int> labels_;  ///< one column, or one for each class
};

}  // namespace evoconv
