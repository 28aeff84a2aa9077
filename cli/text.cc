#include "text.h"

#include <fmt/format.h>

#include <filesystem>

#include <vector>

namespace evoconv::cli {
namespace {

using Json = nlohmann::json;

std::string percent(const Json& fraction) {
  return fraction.is_null() ? "-" : fmt::format("{:.2f}%", 100 * fraction.get<double>());
}

std::string plain(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

std::string joined(const Json& values, std::string_view separator) {
  std::vector<std::string> texts;
  for (const Json& value : values) texts.push_back(plain(value));
  return fmt::format("{}", fmt::join(texts, separator));
}

std::string row(std::string_view label, std::string_view text) { return fmt::format("{:<12}{}\n", label, text); }

std::string score_text(const Json& report, const std::string& prefix) {
  return fmt::format("{} (balanced {}; the commonest class alone gives {})", percent(report.at(prefix + "accuracy")),
                     percent(report.at(prefix + "balanced_accuracy")), percent(report.at(prefix + "baseline")));
}

std::string size_text(const Json& report) {
  std::string size =
      fmt::format("{} weights, {} multiply-adds an image", plain(report.at("weights")), plain(report.at("macs")));
  if (!report.contains("ram_bytes")) return size;
  return fmt::format("{}; as int8 C, {} bytes of RAM and {} of flash", size, plain(report["ram_bytes"]),
                     plain(report.at("flash_bytes")));
}

std::string shell_word(const std::string& text) {
  if (text.find_first_of(" \t\n\"'\\$`!&|;<>()*?[]{}#~") == std::string::npos) return text;
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string{letter};
  return quoted + "'";
}

std::string input_text(const Json& report) {
  std::string text = joined(report.at("input"), "x") + " (channels x height x width)";
  if (const Json& crop = report.at("preprocessing").at("crop"); !crop.is_null()) {
    text += ", from the crop " + joined({crop["x"], crop["y"], crop["width"], crop["height"]}, ",");
  }
  if (const Json& range = report["preprocessing"].at("range"); !range.is_null()) {
    text += fmt::format(", of values from {:g} to {:g}", range["low"].get<double>(), range["high"].get<double>());
  }
  return text;
}

std::string gain_text(const Json& run) {
  if (run.at("operators").empty()) return "did not run, since training made better use of the budget";
  const Json& gain = run.at("gain_over_seeds");
  if (gain.is_null()) return "ran, but its gain could not be measured";
  return fmt::format("{:+.2f} points of validation accuracy over its best seed, with both shapes trained anew",
                     100 * gain.get<double>());
}

std::string data_text(const Json& data) {
  std::string text = row("Input", input_text(data));
  const Json& sizes = data.at("original_sizes");
  text += row("Originals", fmt::format("{}x{} to {}x{}", plain(sizes.at("smallest")[1]), plain(sizes["smallest"][2]),
                                       plain(sizes.at("largest")[1]), plain(sizes["largest"][2])));
  text += fmt::format("\n{:>10} {:>10} {:>10}  class\n", "train", "validation", "test");
  const auto line = [&](const auto& count, const std::string& name) {
    text += fmt::format("{:>10} {:>10} {:>10}  {}\n", plain(count("train")), plain(count("validation")),
                        plain(count("test")), name);
  };
  for (std::size_t i = 0; i < data.at("classes").size(); ++i) {
    line([&](const char* split) { return data.at("class_counts").at(split).at(i); }, data.at("classes")[i]);
  }
  line([&](const char* split) { return data.at("images").at(split); }, "(all)");
  line([&](const char* split) { return data.at("duplicates").at(split); }, "(copies of a training image)");
  line([&](const char* split) { return data.at("near_duplicates").at(split); }, "(near-copies, or of one group)");
  for (const Json& warning : data.at("warnings")) text += row("Warning", plain(warning));
  for (const Json& file : data.at("skipped"))
    text += row("Skipped", plain(file.at("path")) + ": " + plain(file.at("reason")));
  return text;
}

std::string model_text(const Json& model) {
  return row("Strategy", plain(model.at("strategy"))) + row("Input", input_text(model)) +
         row("Classes", joined(model.at("classes"), ", ")) + row("Size", size_text(model)) +
         row("Graph", fmt::format("{} nodes, {} convolutions, {} poolings", plain(model.at("nodes")),
                                  plain(model.at("convolutions")), plain(model.at("poolings"))));
}

std::string population_text(const Json& population) {
  const auto line = [](const Json& member, std::string_view remark) {
    const auto loss = [&](const char* key) {
      return member.at(key).is_null() ? "-" : fmt::format("{:.4f}", member[key].get<double>());
    };
    return fmt::format("{:>9} {:>9} {:>11} {:>8} {:>8} {:>8}{}\n", plain(member.at("candidate")),
                       plain(member.at("weights")), percent(member.at("validation_accuracy")), loss("validation_loss"),
                       percent(member.at("test_accuracy")), loss("test_loss"), remark);
  };
  const Json& winner = population.at("winner");
  const Json& members = population.at("members");
  std::string text =
      row("Images", fmt::format("{} for validation and {} for the test{}", plain(population.at("validation_images")),
                                plain(population.at("test_images")), population.at("int8") ? ", scored in int8" : ""));
  text += row("Members",
              members.empty() ? "none, since no population formed" : fmt::format("{}, fittest first", members.size()));
  text += fmt::format("\n{:>9} {:>9} {:>11} {:>8} {:>8} {:>8}\n", "candidate", "weights", "validation", "loss", "test",
                      "loss");
  text += line(winner, "  the run's model, picked on validation");
  for (const Json& member : members) {
    if (member.at("candidate") != winner.at("candidate")) text += line(member, "");
  }
  return text;
}

}  // namespace

std::string run_text(const Json& run) {
  const bool is_tested = !run.at("test_accuracy").is_null();
  std::string text = row("Model", plain(run.at("model"))) + row("Size", size_text(run));
  text += row("Validation", score_text(run, "validation_") + (is_tested ? ""
                                                              : run.at("stopped_by") == "running"
                                                                  ? "; so far"
                                                                  : "; optimistic, since it chose the model"));
  if (is_tested) text += row("Test", score_text(run, "test_"));
  if (const Json loss = run.value("int8_accuracy_loss", Json()); !loss.is_null()) {
    text += row("int8", fmt::format("{:+.2f} points on validation{}", 0 - 100 * loss.get<double>(),
                                    run.at("int8_scores") ? "; the scores above are int8's" : ""));
  }
  text +=
      row("Work", fmt::format("{} evaluation(s) in {:.1f} s on {}; stopped by: {}", plain(run.at("evaluations")),
                              run.at("seconds").get<double>(), plain(run.at("engine")), plain(run.at("stopped_by"))));
  if (run.at("failures") != 0) {
    text += row("Failures",
                fmt::format("{} job(s); the last one {}", plain(run["failures"]), plain(run.at("last_failure"))));
  }
  if (run.contains("front") && run.contains("gain_over_seeds")) text += row("Evolution", gain_text(run));
  for (const Json& entry : run.value("front", Json::array())) {
    text += row("Front", fmt::format("{:>8} weights {:>7} on validation  {}", plain(entry.at("weights")),
                                     percent(entry.at("validation_accuracy")), plain(entry.at("model"))));
  }
  return text;
}

std::string finished_run_text(const Json& run) {
  const std::filesystem::path model = plain(run.at("model"));
  const std::string name = shell_word((run.contains("report") ? model.parent_path() : model).string());
  std::string text = run_text(run);
  if (run.contains("report")) text += row("Report", plain(run["report"]));
  text += fmt::format(
      "\nNext:\n  evoconv predict {0} IMAGE...\n  evoconv export {0} --out model.onnx    # or model.c, with --int8\n",
      name);
  if (!run.contains("report")) return text;
  return text + fmt::format("  evoconv resume {}{}\n", name, run.at("stopped_by") == "interrupt" ? "" : " --time 10m");
}

std::string export_text(const Json& files) {
  return row(files.at("int8") ? "Wrote int8" : "Wrote", joined(files.at("files"), ", "));
}

std::string report_text(const Json& comparison) {
  const auto spread = [](const Json& summary) {
    if (summary.is_null()) return std::string("-");
    const Json& interval = summary.at("interval");
    return percent(summary.at("mean")) +
           (interval.is_null() ? "" : fmt::format(" ({} to {})", percent(interval[0]), percent(interval[1])));
  };
  std::string text = fmt::format("{:>4}  {:<28}{:<28}settings\n", "runs", "test (95% interval)", "validation");
  for (const Json& group : comparison.at("groups")) {
    text += fmt::format("{:>4}  {:<28}{:<28}{}\n", plain(group.at("count")), spread(group.at("test_accuracy")),
                        spread(group.at("validation_accuracy")), plain(group.at("label")));
  }
  for (const Json& warning : comparison.at("warnings")) text += row("Warning", plain(warning));
  return text + row("Wrote", plain(comparison.at("report")));
}

std::string evaluation_text(const Json& evaluation) {
  if (evaluation.contains("members")) return population_text(evaluation);
  constexpr std::size_t kWidestMatrix = 20;
  std::string text = row(
      "Images", fmt::format("{} (split: {}); the model was trained on about {} of them", plain(evaluation.at("images")),
                            plain(evaluation.at("split")), plain(evaluation.at("trained_on"))));
  for (const auto& [name, count] : evaluation.at("unknown_classes").items()) {
    text += row("Left out", fmt::format("{} images of class '{}', which the model does not know", plain(count), name));
  }
  if (evaluation.at("skipped") != 0)
    text += row("Left out", plain(evaluation["skipped"]) + " unreadable files; `evoconv inspect` lists them");
  text += row("Accuracy", score_text(evaluation, "")) +
          row("Loss", fmt::format("{:.4f}", evaluation.at("loss").get<double>()));

  const Json& thresholds = evaluation.at("recall_by_threshold");
  const Json& classes = evaluation.at("classes");
  text += fmt::format("\n{:>9} {:>9}", "precision", "recall");
  for (const auto& threshold : thresholds.items()) text += fmt::format(" {:>9}", "at " + threshold.key());
  text += "  class\n";
  for (const std::string name : classes) {
    text += fmt::format("{:>9} {:>9}", percent(evaluation.at("precision").at(name)),
                        percent(evaluation.at("recall").at(name)));
    for (const Json& recalls : thresholds) text += fmt::format(" {:>9}", percent(recalls.at(name)));
    text += fmt::format("  {}\n", name);
  }
  if (classes.size() > kWidestMatrix) return text + "\n--json gives the confusion matrix.\n";
  text += "\nConfusion: a row for each true class, a column for each answer\n";
  for (std::size_t i = 0; i < classes.size(); ++i) {
    for (const Json& count : evaluation.at("confusion").at(i)) text += fmt::format("{:>6}", plain(count));
    text += fmt::format("  {}\n", plain(classes[i]));
  }
  return text;
}

std::string inspection_text(const Json& inspection) {
  if (inspection.at("kind") == "data") return data_text(inspection);
  if (inspection.at("kind") == "model") return model_text(inspection);
  std::string text = run_text(inspection) + fmt::format("\n{:>9} {:>9}  operator\n", "generated", "inserted");
  for (const auto& [name, count] : inspection.at("operators").items()) {
    text += fmt::format("{:>9} {:>9}  {}\n", plain(count.at("generated")), plain(count.at("inserted")), name);
  }
  return text;
}

std::string benchmark_text(const Json& benchmark) {
  return fmt::format("{:.0f} images a second, {:.1f} GFLOP/s on {}: batch {}, {} thread(s), {} network(s) at once\n",
                     benchmark.at("images_per_second").get<double>(), benchmark.at("gflops").get<double>(),
                     plain(benchmark.at("engine")), plain(benchmark.at("batch")), plain(benchmark.at("threads")),
                     plain(benchmark.at("copies")));
}

}  // namespace evoconv::cli
