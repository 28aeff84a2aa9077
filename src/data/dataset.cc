#include "data/dataset.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"

namespace evoconv {
namespace {

/// The place of each of `names` in `classes`, which gains those that it lacks.
std::vector<int> places_in(std::vector<std::string>& classes, const std::vector<std::string>& names) {
  std::vector<int> places;
  for (const std::string& name : names) {
    places.push_back(static_cast<int>(std::ranges::find(classes, name) - classes.begin()));
    if (places.back() == count_of(classes)) classes.push_back(name);
  }
  return places;
}

}  // namespace

std::vector<int> Dataset::class_counts(Split split) const {
  std::vector<int> counts(classes.size());
  for (const int index : (*this)[split]) ++counts[images.labels[index]];
  return counts;
}

void put_classes_first(Dataset& data, const std::vector<std::string>& names) {
  std::vector<std::string> classes = names;
  const std::vector<int> places = places_in(classes, data.classes);
  for (int& label : data.images.labels) label = places[label];
  data.classes = std::move(classes);
}

void append_images(Dataset& data, Split split, const Dataset& other, std::span<const int> indices) {
  const Shape& ours = data.images.shape;
  const Shape& theirs = other.images.shape;
  if (ours != theirs) {
    refuse("its images are {}x{}x{}, but the training images are {}x{}x{}", theirs.channels, theirs.height,
           theirs.width, ours.channels, ours.height, ours.width);
  }
  const std::vector<int> places = places_in(data.classes, other.classes);
  for (const int index : indices) data[split].push_back(data.images.count() + index);
  for (const int label : other.images.labels) data.images.labels.push_back(places[label]);
  data.images.pixels.insert(data.images.pixels.end(), other.images.pixels.begin(), other.images.pixels.end());
  data.sources.insert(data.sources.end(), other.sources.begin(), other.sources.end());
  data.skipped.insert(data.skipped.end(), other.skipped.begin(), other.skipped.end());
}

ChannelStatistics channel_statistics(const Dataset& data) {
  constexpr std::size_t kEnoughImages = 4096;
  const int channels = data.images.shape.channels;
  const std::vector<int>& train = data[Split::train];
  ChannelStatistics statistics;
  for (int channel = 0; channel < channels; ++channel) {
    std::uint64_t count = 0;
    std::uint64_t sum = 0;
    std::uint64_t squares = 0;
    for (std::size_t i = 0; i < train.size(); i += divide_up(train.size(), kEnoughImages)) {
      const auto image = data.images.image(train[i]);
      for (std::size_t at = channel; at < image.size(); at += channels) {
        const std::uint64_t value = image[at];
        ++count;
        sum += value;
        squares += value * value;
      }
    }
    const double mean = static_cast<double>(sum) / static_cast<double>(count);
    const double variance = static_cast<double>(squares) / static_cast<double>(count) - mean * mean;
    statistics.mean.push_back(static_cast<float>(mean / 255));
    statistics.deviation.push_back(variance > 1e-6 ? static_cast<float>(std::sqrt(variance) / 255) : 1);
  }
  return statistics;
}

}  // namespace evoconv
