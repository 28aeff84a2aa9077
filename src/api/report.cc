#include "report/report.h"

#include <set>

#include "api/prepare.h"
#include "api/run_folder.h"
#include "base/text.h"
#include "network/shape_file.h"
#include "report/diagram.h"
#include "search/store.h"

namespace evoconv {
namespace {

/// Any candidate's structure can be drawn, though its weights are long gone.
Model structure_of(const RunView& run, const Path& folder, std::int64_t candidate) {
  Model model = run.model;
  model.genome = std::filesystem::exists(folder / kStoreFile) ? Store(folder / kStoreFile).genome(candidate) : "";
  if (model.genome.empty()) refuse("{} has no candidate {}; its history lists them", folder.string(), candidate);
  model.network = {resolve_stored(run.settings, {}).lower(model), {}};
  return model;
}

std::string render(const ReportRequest& request, const std::vector<RunView>& runs, const Json& comparison,
                   const std::string& kind) {
  if (kind == ".html" || kind == ".htm") return runs.size() > 1 ? comparison_page(runs, comparison) : run_page(runs[0]);
  if (runs.size() > 1)
    refuse("only an .html file compares runs, and --out ends in '{}'; give one run, or write .html", kind);
  if (kind == ".csv") {
    if (std::filesystem::exists(request.out) && !read_file(request.out).starts_with(history_csv({})))
      check_new_file(request.out);
    return history_csv(runs[0].history);
  }
  const Model model = request.candidate ? structure_of(runs[0], request.runs[0], *request.candidate) : runs[0].model;
  if (kind == ".json") return shape_json(model.network.graph).dump() + "\n";
  if (auto drawing = drawing_of(model, kind)) return std::move(*drawing);
  refuse("--out must end in .html, .csv, .dot, .svg or .json, not '{}'", kind);
}

}  // namespace

Json report(const ReportRequest& request) {
  if (request.runs.empty()) refuse("a report needs a run");
  try {
    std::vector<RunView> runs;
    std::set<Path> seen;
    for (const Path& folder : request.runs) {
      if (seen.insert(std::filesystem::weakly_canonical(folder / "")).second) runs.push_back(read_run(folder));
    }
    Json comparison = compare_runs(runs);
    const Path out = !request.out.empty() ? request.out
                     : runs.size() > 1    ? "comparison.html"
                                          : request.runs[0] / kReportFile;
    replace_file(out, render(request, runs, comparison, lower_case(out.extension().string())));
    comparison["report"] = out.string();
    return comparison;
  } catch (const Json::exception& error) {
    refuse("a run's result or store is damaged ({}); `evoconv resume` writes the result again", error.what());
  }
}

}  // namespace evoconv
