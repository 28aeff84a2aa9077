#include "readers/idx.h"

#include <algorithm>
#include <array>
#include <map>
#include <regex>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/named_enum.h"
#include "readers/idx_file.h"
#include "readers/names.h"

namespace evoconv {
namespace {

/// The files whose names start alike, such as "train-".
struct Pair {
  Path images;
  Path labels;
};

std::map<std::string, Pair> find_pairs(const Path& folder) {
  const std::regex pattern(R"((.*)(images|labels)[-._]idx\d[-._]ubyte(\.gz)?)", std::regex::icase);
  std::map<std::string, Pair> pairs;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    std::smatch parts;
    if (is_clutter(name) || entry.is_directory() || !std::regex_match(name, parts, pattern)) continue;
    Pair& pair = pairs[parts[1]];
    Path& file = std::tolower(*parts[2].first) == 'i' ? pair.images : pair.labels;
    if (file.empty() || !parts[3].matched) file = entry.path();  // an unpacked copy beside its .gz is faster to read
  }
  return pairs;
}

Split split_of(std::string prefix) {
  prefix.erase(prefix.find_last_not_of("-._") + 1);
  return split_named(prefix.substr(prefix.find_last_of("-._") + 1)).value_or(Split::train);
}

Shape image_shape(const IdxFile& images) {
  const std::vector<int>& sides = images.dimensions();
  if (sides.size() < 3)
    refuse("{} does not hold images: its magic number says {} dimension(s), not 3 or 4", images.path().string(),
           sides.size());
  const Shape shape{sides.size() == 4 ? sides[3] : 1, sides[1], sides[2]};
  if (!is_sound(shape))
    refuse("{} holds images of {}x{}x{}, which is too large", images.path().string(), sides[1], sides[2],
           shape.channels);
  return shape;
}

void append_pair(Dataset& data, Split split, const Pair& pair) {
  if (pair.images.empty()) refuse("{} has no file of images beside it", pair.labels.string());
  if (pair.labels.empty()) refuse("{} has no file of labels beside it", pair.images.string());
  IdxFile images(pair.images);
  IdxFile labels(pair.labels);
  const Shape shape = image_shape(images);
  const int count = images.dimensions()[0];
  if (labels.dimensions().size() != 1)
    refuse("{} does not hold labels: its magic number says {} dimensions, not 1", pair.labels.string(),
           labels.dimensions().size());
  if (data.images.count() > 0 && shape != data.images.shape) {
    refuse("the images of {} and {} differ in size", pair.images.string(), data.sources[0].name);
  }
  data.images.shape = shape;
  images.read_into(data.images.pixels);
  std::vector<std::uint8_t> values;
  labels.read_into(values);
  if (count_of(values) != count) {
    refuse("{} has {} images, but {} has {} labels", pair.images.string(), count, pair.labels.string(), values.size());
  }
  for (const std::uint8_t value : values) {
    data[split].push_back(data.images.count());
    data.images.labels.push_back(value);
  }
  data.sources.push_back({pair.images.filename().string(), count});
}

/// The label values that occur become the classes.
void name_classes(Dataset& data) {
  std::map<int, int> classes;
  for (const int value : data.images.labels) classes[value] = 0;
  for (auto& [value, label] : classes) {
    label = count_of(data.classes);
    data.classes.push_back(std::to_string(value));
  }
  for (int& label : data.images.labels) label = classes[label];
}

}  // namespace

std::optional<Dataset> read_idx(const Path& path) {
  const bool is_folder = std::filesystem::is_directory(path);
  auto pairs = find_pairs(is_folder ? path : std::filesystem::absolute(path).parent_path());
  if (!is_folder)
    std::erase_if(pairs,
                  [&](const auto& entry) { return !path.filename().string().starts_with(entry.first + "images"); });
  if (pairs.empty()) return std::nullopt;

  Dataset data;
  for (const Split split : kSplits) {
    for (const auto& [prefix, pair] : pairs) {
      if (split_of(prefix) != split) continue;
      if (!data[split].empty()) {
        refuse("{} holds more than one set of {} files; give each data set its own folder", path.string(),
               name_of(split));
      }
      append_pair(data, split, pair);
    }
  }
  name_classes(data);
  return data;
}

}  // namespace evoconv
