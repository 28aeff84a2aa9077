#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "report/charts.h"
#include "report/markup.h"
#include "report/report.h"
#include "report/statistics.h"

namespace evoconv {
namespace {

std::string spread_of(const Json& summary) {
  if (summary.is_null()) return "–";
  const Json& interval = summary.at("interval");
  const double mean = summary.at("mean");
  return percent(mean) + (interval.is_null() ? "" : fmt::format(" ± {:.2f}", 100 * (interval[1].get<double>() - mean)));
}

/// The best validation loss so far, as the mean and range of a group's runs.
Series curve_of(std::span<const RunView> runs, const Json& members) {
  constexpr int kSteps = 100;
  double end = 0;
  for (const int member : members)
    end = std::max(end, runs[member].history.empty() ? 0 : runs[member].history.back().seconds);
  Series series;
  for (int step = 1; step <= kSteps; ++step) {
    std::vector<double> bests;
    for (const int member : members) {
      double best = kNoClock;
      for (const Record& row : runs[member].history) {
        if (row.is_eligible() && row.seconds <= end * step / kSteps) best = std::min(best, row.loss);
      }
      if (best != kNoClock) bests.push_back(best);
    }
    if (bests.size() == members.size())
      series.points.push_back({end * step / kSteps, mean_of(bests), std::ranges::min(bests), std::ranges::max(bests)});
  }
  return series;
}

}  // namespace

std::string comparison_page(std::span<const RunView> runs, const Json& comparison) {
  std::string body = warning_paragraphs(comparison.at("warnings"));
  std::vector<std::vector<std::string>> groups{{"Settings", "Runs", "Test", "Validation", "Weights", "Evaluations"}};
  std::vector<Series> curves;
  for (const Json& group : comparison.at("groups")) {
    groups.push_back({escaped(group.at("label").get<std::string>()), group.at("count").dump(),
                      spread_of(group.at("test_accuracy")), spread_of(group.at("validation_accuracy")),
                      brief(group.at("weights").at("mean")), brief(group.at("evaluations").at("mean"))});
    Series& curve = curves.emplace_back(curve_of(runs, group.at("runs")));
    curve.name = group["label"];
    curve.colour = count_of(curves) - 1;
  }
  std::vector<std::vector<std::string>> singles{{"Run", "Seed", "Test", "Validation", "Weights", "Seconds"}};
  std::vector<Series> sizes(curves.size());
  for (const Json& run : comparison.at("runs")) {
    const Json& test = run.at("test_accuracy");
    singles.push_back({escaped(run.at("run").get<std::string>()), escaped(run.at("seed").get<std::string>()),
                       test.is_null() ? "–" : percent(test), percent(run.at("validation_accuracy")),
                       brief(run.at("weights")), brief(run.at("seconds"))});
    sizes.push_back({"", {{run["weights"], 100 * run["validation_accuracy"].get<double>()}}, run.at("group")});
  }
  body += "<h2>Groups</h2><p>Runs whose settings differ only in the seed: means, with 95% intervals in points.</p>" +
          table(groups);
  body += fmt::format(R"(<div class="halves">{}{}</div>)",
                      line_chart("Best loss so far: mean and range", {"seconds"}, {"validation loss", true}, curves),
                      line_chart("Each run's model", {"weights", true}, {"validation accuracy, %"}, sizes));
  return page(fmt::format("{} runs compared", runs.size()), body + "<h2>Runs</h2>" + table(singles));
}

}  // namespace evoconv
