#include "readers/files/csv_rows.h"

#include <csv.h>

#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace evoconv {
namespace {

constexpr std::size_t kChunk = 1 << 16;
constexpr std::size_t kLongestRow = 16 << 20;

/// Collects a chunk's rows, since the visitor may throw and libcsv is C.
struct Rows {
  std::vector<std::string> cells;
  std::size_t used = 0;
  std::vector<std::size_t> ends;

  static void on_cell(void* text, std::size_t size, void* data) {
    auto& rows = *static_cast<Rows*>(data);
    if (rows.used == rows.cells.size()) rows.cells.emplace_back();
    rows.cells[rows.used++] = trimmed({static_cast<const char*>(text), size});
  }

  static void on_row(int /*terminator*/, void* data) {
    auto& rows = *static_cast<Rows*>(data);
    rows.ends.push_back(rows.used);
  }

  void hand_over(const std::function<void(std::span<const std::string>)>& visit) {
    std::size_t begin = 0;
    for (const std::size_t end : ends) {
      auto row = std::span<const std::string>(cells).subspan(begin, end - begin);
      while (!row.empty() && row.back().empty()) row = row.first(row.size() - 1);
      if (!row.empty()) visit(row);
      begin = end;
    }
    for (std::size_t i = begin; i < used && begin > 0; ++i) cells[i - begin].swap(cells[i]);
    used -= begin;
    ends.clear();
  }
};

}  // namespace

void for_each_row(ByteStream& text, char delimiter, const std::function<void(std::span<const std::string>)>& visit) {
  csv_parser parser{};
  csv_init(&parser, 0);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  csv_set_delim(&parser, delimiter);
  Rows rows;
  std::string chunk = text.take(kChunk);
  if (chunk.find('\0') != std::string::npos) refuse("is not UTF-8 text (it may be UTF-16); save it as \"CSV UTF-8\"");
  if (chunk.starts_with("\xEF\xBB\xBF")) chunk.erase(0, 3);
  for (std::size_t row_bytes = 0; !chunk.empty(); chunk = text.take(kChunk)) {
    if (csv_parse(&parser, chunk.data(), chunk.size(), Rows::on_cell, Rows::on_row, &rows) < chunk.size()) {
      throw std::bad_alloc();
    }
    row_bytes = rows.ends.empty() ? row_bytes + chunk.size() : 0;
    if (row_bytes > kLongestRow) refuse("has a row over the limit of {} MiB; is a quote left open?", kLongestRow >> 20);
    rows.hand_over(visit);
  }
  csv_fini(&parser, Rows::on_cell, Rows::on_row, &rows);
  rows.hand_over(visit);
}

}  // namespace evoconv
