#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/arithmetic.h"
#include "base/schema.h"
#include "report/report.h"
#include "report/statistics.h"

namespace evoconv {
namespace {

using Values = std::map<std::string, std::string>;

/// What makes two runs the same experiment. Threads do only if a clock counts.
Values experiment_of(const RunView& run) {
  Values values = toml_values(run.settings);
  values.erase("seed");
  values.erase("threads");
  values["data"] = run.result.value("data_hash", "unknown");
  values["start"] = run.result.value("start_hash", "");
  const bool has_clock = values["time"] != "0" || values["evaluations"] == "0";
  if (const Json budgets = run.result.value("budgets", Json::array()); budgets.size() > 1) {
    // What was granted is the same for each seed, where what was spent before each grant is not.
    std::array<std::vector<double>, 2> parts;
    for (const Json& budget : budgets) {
      for (const int kind : {0, 1}) parts[kind].push_back(budget.at(kind));
    }
    values["time"] = fmt::format("{}", fmt::join(parts[0], "+"));
    values["evaluations"] = fmt::format("{}", fmt::join(parts[1], "+"));
  }
  if (has_clock && run.about.is_object()) values["hardware"] = run.about.at("hardware");
  return values;
}

/// The settings in which the groups differ. A strategy's own count only among the groups that use it.
std::string label_of(const Values& own, const std::vector<Values>& all) {
  std::vector<std::string> parts{own.contains("strategy") ? own.at("strategy") : ""};
  for (const auto& [key, value] : own) {
    const auto differs = [&](const Values& other) {
      const bool is_comparable =
          key.find('.') == std::string::npos || (other.contains("strategy") && other.at("strategy") == parts[0]);
      return is_comparable && other.contains(key) && other.at(key) != value;
    };
    if (key != "strategy" && std::ranges::any_of(all, differs)) parts.push_back(fmt::format("{}={}", key, value));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

Json summary_of(const Json& runs, const std::vector<int>& members, const char* field) {
  std::vector<double> values;
  for (const int member : members) {
    if (!runs[member].at(field).is_null()) values.push_back(runs[member][field]);
  }
  if (values.empty()) return nullptr;
  const std::optional<Interval> interval = mean_interval(values);
  return {{"count", values.size()},
          {"mean", mean_of(values)},
          {"min", std::ranges::min(values)},
          {"max", std::ranges::max(values)},
          {"interval", interval ? Json{interval->low, interval->high} : Json()}};
}

Json warnings_for(const std::vector<Values>& groups, std::span<const RunView> runs) {
  const auto varies = [&](const char* key) {
    std::set<std::string> values;
    for (const Values& group : groups) {
      if (group.contains(key)) values.insert(group.at(key));
    }
    return values.size() > 1;
  };
  Json warnings = Json::array();
  if (varies("data")) warnings.push_back("the runs' data or splits differ, so their scores do not compare");
  if (varies("time") || varies("evaluations")) warnings.push_back("the runs' budgets differ");
  if (varies("hardware"))
    warnings.push_back("the runs were timed on different hardware or threads, so their budgets differ");
  for (const RunView& run : runs) {
    const std::string stop = run.result.at("stopped_by");
    if (stop == "interrupt" || stop == "running") warnings.push_back(run.name + " has not spent its budget");
  }
  return warnings;
}

}  // namespace

Json compare_runs(std::span<const RunView> runs) {
  Json list = Json::array();
  std::vector<Values> groups;
  std::vector<std::vector<int>> members;
  for (const RunView& run : runs) {
    const Values values = experiment_of(run);
    const auto group = std::ranges::find(groups, values) - groups.begin();
    if (group == std::ssize(groups)) groups.push_back(values);
    members.resize(groups.size());
    members[group].push_back(count_of(list));
    Json& entry =
        list.emplace_back(Json{{"run", run.name}, {"group", group}, {"seed", toml_values(run.settings)["seed"]}});
    for (const char* field : {"validation_accuracy", "test_accuracy", "weights", "macs", "evaluations", "seconds"})
      entry[field] = run.result.at(field);
  }
  Json comparison{{"runs", list}, {"warnings", warnings_for(groups, runs)}};
  for (std::size_t i = 0; i < groups.size(); ++i) {
    Json& group = comparison["groups"].emplace_back(
        Json{{"label", label_of(groups[i], groups)}, {"runs", members[i]}, {"count", members[i].size()}});
    for (const char* field : {"validation_accuracy", "test_accuracy", "weights", "evaluations"})
      group[field] = summary_of(list, members[i], field);
  }
  return comparison;
}

}  // namespace evoconv
