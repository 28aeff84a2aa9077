#include "predictions.h"

#include <fmt/compile.h>

#include <algorithm>
#include <cstdio>

#include "evoconv/csv.h"

namespace evoconv::cli {
namespace {

std::string json_text(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

PredictionPrinter::~PredictionPrinter() {
  if (as_json_ && has_begun_) (void)std::fputs("\n]\n", stdout);
}

void PredictionPrinter::print(const Predictions& predictions) {
  const auto quoted = as_json_ ? json_text : csv_field;
  std::vector<std::string> classes(predictions.classes.size());
  std::ranges::transform(predictions.classes, classes.begin(), quoted);
  fmt::memory_buffer text;
  const auto out = fmt::appender(text);
  if (!as_json_ && !has_begun_) {
    fmt::format_to(out, "path,class,confidence{}\n",
                   with_probabilities_ ? fmt::format(",{}", fmt::join(classes, ",")) : "");
  }
  for (std::size_t i = 0; i < predictions.paths.size(); ++i) {
    const auto row = predictions.probabilities.subspan(i * classes.size(), classes.size());
    const auto best = std::ranges::max_element(row) - row.begin();
    const std::string path = quoted(predictions.paths[i]);
    if (as_json_) {
      fmt::format_to(out, R"({}  {{"path": {}, "class": {}, "confidence": {})", has_begun_ ? ",\n" : "[\n", path,
                     classes[best], row[best]);
      for (std::size_t label = 0; with_probabilities_ && label < row.size(); ++label) {
        fmt::format_to(out, "{}{}: {}", label == 0 ? R"(, "probabilities": {)" : ", ", classes[label], row[label]);
      }
      fmt::format_to(out, "{}", with_probabilities_ ? "}}" : "}");
    } else {
      fmt::format_to(out, FMT_COMPILE("{},{},{}"), path, classes[best], row[best]);
      if (with_probabilities_) fmt::format_to(out, ",{}", fmt::join(row, ","));
      text.push_back('\n');
    }
    has_begun_ = true;
  }
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error("cannot write the result to standard output");
  }
}

}  // namespace evoconv::cli
