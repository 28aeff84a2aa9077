#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/arithmetic.h"
#include "base/text.h"
#include "report/charts.h"
#include "report/markup.h"
#include "report/report.h"
#include "report/statistics.h"

namespace evoconv {
namespace {

using Index = std::unordered_map<JobId, const Record*>;
constexpr std::size_t kMostPoints = 200;

/// Minimum, mean and maximum over the population, as the evaluations go by.
template <class Field>
std::string population_chart(std::span<const Record> history, const Index& index, std::string_view title,
                             Field Record::* field, const Axis& y) {
  Series series;
  const std::size_t stride = divide_up(history.size(), kMostPoints);
  for (std::size_t i = (history.size() - 1) % stride; i < history.size(); i += stride) {
    std::vector<double> values;
    for (const JobId id : history[i].population) {
      if (index.contains(id)) values.push_back(static_cast<double>(index.at(id)->*field));
    }
    if (values.empty()) continue;
    const auto [low, high] = std::ranges::minmax(values);
    series.points.push_back({static_cast<double>(history[i].evaluations), mean_of(values), low, high});
  }
  return series.points.empty() ? "" : line_chart(title, {"evaluations"}, y, {series});
}

std::string progress_chart(std::span<const Record> history) {
  Series series;
  for (const Record& row : history) {
    if (row.is_eligible() && (series.points.empty() || 100 * row.accuracy > series.points.back().y))
      series.points.push_back({row.seconds, 100 * row.accuracy});
  }
  if (!series.points.empty()) series.points.push_back({history.back().seconds, series.points.back().y});
  return line_chart("Best accuracy so far", {"seconds"}, {"validation accuracy, %"}, {series});
}

std::string insertion_chart(const Json& operators) {
  std::vector<Bar> bars;
  for (const auto& [name, count] : operators.items()) {
    const double generated = count.at("generated");
    const double share = count.at("inserted").get<double>() / std::max(generated, 1.0);
    bars.push_back({name, share, fmt::format("{:.0f}% of {}", 100 * share, brief(generated))});
  }
  std::ranges::stable_sort(bars, std::greater(), &Bar::share);
  return bars.empty() ? "" : bar_chart("Insertion rate by operator", bars);
}

/// As in "add_node ×3, resize".
std::string operators_in(const std::string& origin) {
  std::map<std::string_view, int> counts;
  for (const std::string_view name : split_text(origin, "+")) ++counts[name];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts)
    parts.push_back(count > 1 ? fmt::format("{} ×{}", name, count) : std::string(name));
  return escaped(fmt::format("{}", fmt::join(parts, ", ")));
}

std::string ancestry(const Index& index, JobId winner) {
  constexpr std::size_t kMostRows = 300;
  std::vector<std::vector<std::string>> rows{{"Made by", "Validation", "Weights", "Candidate", "Parents"}};
  std::size_t length = 0;
  for (auto at = index.find(winner); at != index.end(); ++length) {
    const Record& row = *at->second;
    if (length < kMostRows) {
      rows.push_back({operators_in(row.origin), percent(row.accuracy), brief(static_cast<double>(row.weights)),
                      std::to_string(row.id), fmt::format("{}", fmt::join(row.parents, ", "))});
    }
    at = !row.parents.empty() && row.parents[0] < row.id ? index.find(row.parents[0]) : index.end();
  }
  if (length == 0) return "";
  return fmt::format("<h2>Ancestry</h2><p>{} step(s) back from the chosen model, by the first parent.</p>{}", length,
                     table(rows));
}

}  // namespace

std::string evolution_sections(const RunView& run) {
  if (run.history.empty()) return "";
  Index index;
  for (const Record& row : run.history) {
    if (row.has_candidate()) index[row.id] = &row;
  }
  const auto chart = [&](std::string_view title, auto field, const Axis& y) {
    return population_chart(run.history, index, title, field, y);
  };
  const std::string population =
      chart("Fitness (lower is better)", &Record::fitness, {"fitness", true}) +
      chart("Nodes", &Record::nodes, {"nodes"}) + chart("Convolution edges", &Record::convolutions, {"edges"}) +
      chart("Pooling edges", &Record::poolings, {"edges"}) + chart("Weights", &Record::weights, {"weights"});
  const char* note = population.empty() ? "No population formed: the budget went to training."
                                        : "Lines are the population's mean, and bands its minimum and maximum.";
  return ancestry(index, run.result.value("candidate", JobId{-1})) +
         fmt::format(R"(<h2>The search</h2><p>{}</p><div class="grid">{}{}{}</div>)", note, progress_chart(run.history),
                     population, insertion_chart(run.result.value("operators", Json::object())));
}

}  // namespace evoconv
