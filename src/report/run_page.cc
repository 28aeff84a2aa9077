#include <fmt/format.h>

#include <numeric>

#include "base/arithmetic.h"
#include "network/footprint.h"
#include "report/charts.h"
#include "report/diagram.h"
#include "report/markup.h"
#include "report/report.h"
#include "report/statistics.h"

namespace evoconv {
namespace {

std::string card(std::string_view label, std::string_view figure, std::string_view note) {
  return fmt::format(R"(<div class="card">{}<b>{}</b>{}</div>)", label, figure, note);
}

std::string accuracy_card(const Json& result) {
  const bool is_tested = !result.at("test_accuracy").is_null();
  const std::string split = is_tested ? "test" : "validation";
  const double accuracy = result.at(split + "_accuracy");
  std::string note;
  if (const int images = result.value(split + "_images", 0); images > 0) {
    const auto [low, high] = share_interval(accuracy, images);
    note = fmt::format("95% interval {} to {}, on {} images. ", percent(low), percent(high), images);
  }
  note += fmt::format("Balanced {}; the commonest class alone {}.", percent(result.at(split + "_balanced_accuracy")),
                      percent(result.at(split + "_baseline")));
  return card(fmt::format("{}{}", is_tested ? "Test accuracy" : "Validation accuracy (optimistic)",
                          result.value("int8_scores", false) ? ", int8" : ""),
              percent(accuracy), note);
}

std::string headline(const RunView& run) {
  const Json& result = run.result;
  const Graph& graph = run.model.network.graph;
  const Footprint footprint = footprint_of(graph);
  const std::string stop = result.at("stopped_by");
  std::string html = fmt::format(
      "<p>{} search over {} classes, on images of {}×{}×{}. {}</p>\n", escaped(run.model.strategy),
      run.model.classes.size(), graph.input.image.channels, graph.input.image.height, graph.input.image.width,
      stop == "running" ? "It has not ended; this is the best so far." : "Stopped by: " + escaped(stop) + ".");
  const Json loss = result.value("int8_accuracy_loss", Json());
  html += R"(<div class="cards">)" + accuracy_card(result);
  html += card("Weights", brief(result.at("weights")), brief(result.at("macs")) + " multiply-adds an image.");
  html += card(
      "As int8 C", brief(static_cast<double>(footprint.flash_bytes)) + "B",
      fmt::format(
          "of flash, and {}B of RAM.{}", brief(static_cast<double>(footprint.ram_bytes)),
          loss.is_null() ? "" : fmt::format(" Validation changes by {:+.2f} points.", 0 - 100 * loss.get<double>())));
  html +=
      card("Cost", fmt::format("{:.0f} s", result.at("seconds").get<double>()),
           fmt::format(
               "{} evaluation(s){}.", result.at("evaluations").get<std::int64_t>(),
               result.contains("training_flops") ? ", " + brief(result["training_flops"]) + "FLOP of training" : ""));
  return html + "</div>\n" + warning_paragraphs(result.value("warnings", Json::array()));
}

std::string front_section(const Json& front) {
  Series series{.has_dots = true};
  std::vector<std::vector<std::string>> rows{{"Weights", "Multiply-adds", "Validation"}};
  for (const Json& entry : front) {
    series.points.push_back({entry.at("weights"), 100 * entry.at("validation_accuracy").get<double>()});
    rows.insert(rows.begin() + 1,
                {entry["weights"].dump(), brief(entry.at("macs")), percent(entry["validation_accuracy"])});
  }
  return fmt::format(
      R"(<h2>How small can it be?</h2><div class="halves">{}<div><h3>In front/, named by their weights</h3>{}</div></div>)",
      line_chart("Accuracy against size", {"weights", true}, {"validation accuracy, %"}, {series}), table(rows));
}

std::string class_section(const Json& showcase, const std::vector<std::string>& classes) {
  constexpr int kLargestMatrix = 500;
  const int size = count_of(classes);
  const bool has_matrix = size <= kLargestMatrix;
  std::vector matrix(has_matrix ? size : 0, std::vector<int>(size));
  std::vector<int> images(size);
  std::vector<int> answers(size);
  std::vector<int> correct(size);
  for (const auto& [cell, count] : showcase.at("confusion").get<std::map<std::pair<int, int>, int>>()) {
    images.at(cell.first) += count;
    answers.at(cell.second) += count;
    if (cell.first == cell.second) correct[cell.first] = count;
    if (has_matrix) matrix[cell.first][cell.second] = count;
  }
  const auto share = [](int part, int whole) { return whole > 0 ? percent(1.0 * part / whole) : "–"; };
  std::vector<std::vector<std::string>> rows{{"Class", "Images", "Recall", "Precision"}};
  for (int i = 0; i < size; ++i)
    rows.push_back(
        {escaped(classes[i]), std::to_string(images[i]), share(correct[i], images[i]), share(correct[i], answers[i])});
  return fmt::format(R"(<h2>Classes, on the {} images</h2><div class="halves">{}<div><h3>Scores</h3>{}</div></div>)",
                     escaped(showcase.at("split").get<std::string>()),
                     has_matrix ? confusion_chart(classes, matrix) : "", table(rows));
}

std::string gallery(const Json& items, const std::vector<std::string>& classes) {
  std::string html;
  for (const Json& item : items) {
    std::string caption = escaped(classes.at(item.at("class")));
    if (item.contains("answer")) {
      caption += fmt::format(R"(<br><span class="warning">→ {} ({:.0f}%)</span>)", escaped(classes.at(item["answer"])),
                             100 * item.at("confidence").get<double>());
    }
    html += fmt::format(R"(<figure><img src="{0}" alt="{1}" title="{1}"><figcaption>{2}</figcaption></figure>)"
                        "\n",
                        escaped(item.at("image").get<std::string>()), escaped(item.at("source").get<std::string>()),
                        caption);
  }
  return items.empty() ? "<p>None.</p>" : fmt::format(R"(<div class="images">{}</div>)", html);
}

std::string setup_section(const RunView& run) {
  std::string html = "<h2>Settings and hardware</h2>";
  if (!run.about.is_null()) {
    html += fmt::format("<p>evoconv {}, on {}. Data hash {}.</p>", escaped(run.about.at("version").get<std::string>()),
                        escaped(run.about.at("hardware").get<std::string>()),
                        escaped(run.result.value("data_hash", "unknown")));
  }
  return html +
         fmt::format("<details><summary>settings.toml</summary><pre>{}</pre></details>\n", escaped(run.settings));
}

}  // namespace

std::string run_page(const RunView& run) {
  const std::vector<std::string>& classes = run.model.classes;
  std::string body = headline(run) + front_section(run.result.at("front"));
  if (!run.showcase.is_null()) {
    body += class_section(run.showcase, classes);
    body += "<h2>What the network sees</h2>" + gallery(run.showcase.at("samples"), classes);
    body += "<h2>Its worst mistakes</h2><p>The true class, then the answer and its confidence.</p>" +
            gallery(run.showcase.at("mistakes"), classes);
  }
  body += fmt::format(
      R"(<h2>The network</h2><p>Blue arrows have weights; orange ones pool or pass on.</p><div class="drawing">{}</div>)",
      to_svg(diagrams_of(run.model)));
  return page(run.name, body + evolution_sections(run) + setup_section(run));
}

}  // namespace evoconv
