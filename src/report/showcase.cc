#include <algorithm>

#include "base/arithmetic.h"
#include "data/resize.h"
#include "report/markup.h"
#include "report/report.h"

namespace evoconv {
namespace {

constexpr int kShown = 22;

std::string picture_of(const Dataset& data, int index) {
  constexpr double kLongestSide = 160;
  const Shape& shape = data.images.shape;
  const double scale = std::min(1.0, kLongestSide / std::max(shape.height, shape.width));
  const Shape shown{shape.channels, std::max(1, static_cast<int>(scale * shape.height)),
                    std::max(1, static_cast<int>(scale * shape.width))};
  std::vector<std::uint8_t> pixels(shown.size());
  resize(data.images.image(index), shape, {0, 0, shape.width, shape.height}, pixels, shown);
  return png_uri(pixels, shown);
}

std::string source_of(const Dataset& data, int index) {
  for (const Source& source : data.sources) {
    if (index < source.count) return source.count == 1 ? source.name : fmt::format("{}[{}]", source.name, index);
    index -= source.count;
  }
  return "";
}

/// The classes take turns.
Json samples_of(const Dataset& data) {
  std::vector<int> seen(data.classes.size());
  std::vector<std::array<int, 3>> ranked;
  for (const int index : data[Split::train]) {
    const int label = data.images.labels[index];
    if (seen[label] < kShown) ranked.push_back({seen[label]++, label, index});
  }
  std::ranges::sort(ranked);
  Json samples = Json::array();
  for (const auto& [turn, label, index] : std::span(ranked).first(std::min(kShown, count_of(ranked)))) {
    samples.push_back({{"image", picture_of(data, index)}, {"class", label}, {"source", source_of(data, index)}});
  }
  return samples;
}

}  // namespace

Json showcase_of(const Dataset& data, Split split, std::span<const float> logits) {
  struct Mistake {
    float confidence;
    int index;
    int answer;
  };
  const std::size_t classes = data.classes.size();
  std::map<std::pair<int, int>, int> confusion;
  std::vector<Mistake> mistakes;
  for (const int index : data[split]) {
    std::vector<float> row(logits.begin(), logits.begin() + std::ssize(data.classes));
    logits = logits.subspan(classes);
    const auto answer = static_cast<int>(std::ranges::max_element(row) - row.begin());
    softmax(row);
    ++confusion[{data.images.labels[index], answer}];
    if (answer != data.images.labels[index]) mistakes.push_back({row[answer], index, answer});
  }
  std::ranges::stable_sort(mistakes, std::greater(), &Mistake::confidence);
  Json showcase{{"split", split}, {"confusion", confusion}, {"samples", samples_of(data)}, {"mistakes", Json::array()}};
  for (const auto& [confidence, index, answer] : std::span(mistakes).first(std::min(kShown, count_of(mistakes)))) {
    showcase["mistakes"].push_back({{"image", picture_of(data, index)},
                                    {"class", data.images.labels[index]},
                                    {"source", source_of(data, index)},
                                    {"answer", answer},
                                    {"confidence", confidence}});
  }
  return showcase;
}

}  // namespace evoconv
