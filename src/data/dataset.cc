#include "data/dataset.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/arithmetic.h"
#include "data/hash.h"
#include "data/unicode.h"

namespace evoconv {
namespace {

/// The place of each of `names` in `classes`, which gains those that it lacks.
std::vector<int> places_in(std::vector<std::string>& classes, const std::vector<std::string>& names) {
  std::map<std::string, int> known;
  for (int place = 0; place < count_of(classes); ++place) known.try_emplace(composed(classes[place]), place);
  std::vector<int> places;
  for (const std::string& name : names) {
    places.push_back(known.try_emplace(composed(name), count_of(classes)).first->second);
    if (places.back() == count_of(classes)) classes.push_back(name);
  }
  return places;
}

}  // namespace

Fingerprint fingerprint_of(std::span<const std::uint8_t> bytes) {
  Fingerprint fingerprint;
  for (int salt = 0; salt < count_of(fingerprint); ++salt) fingerprint[salt] = hash_bytes(bytes, salt);
  return fingerprint;
}

std::uint64_t Dataset::hash(int index, Split salt) const {
  const auto place = static_cast<int>(salt);
  return fingerprints.empty() ? hash_bytes(images.image(index), place) : fingerprints[index][place];
}

std::vector<int> Dataset::all_images() const {
  std::vector<int> all(images.count());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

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
  const std::vector<int> places = places_in(data.classes, other.classes);
  for (const int index : indices) data[split].push_back(data.images.count() + index);
  for (const int label : other.images.labels) data.images.labels.push_back(places[label]);
  const auto append = [](auto& ours, const auto& theirs) { ours.insert(ours.end(), theirs.begin(), theirs.end()); };
  append(data.images.pixels, other.images.pixels);
  append(data.sources, other.sources);
  append(data.skipped, other.skipped);
  append(data.warnings, other.warnings);
  append(data.fingerprints, other.fingerprints);
  if (data.groups.empty()) return;
  for (int index = 0; index < other.images.count(); ++index) {
    data.groups.push_back(other.groups.empty() ? other.hash(index, Split::train) : other.groups[index]);
  }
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
