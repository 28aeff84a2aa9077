#include "data/splitting.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <unordered_set>

#include "base/arithmetic.h"
#include "base/named_enum.h"

namespace evoconv {
namespace {

struct HashedImage {
  std::uint64_t hash = 0;
  int index = 0;

  auto operator<=>(const HashedImage&) const = default;
};

std::uint64_t hash_of(const Dataset& data, int index, Split salt) {
  const auto image = data.images.image(index);
  return XXH3_64bits_withSeed(image.data(), image.size(), static_cast<XXH64_hash_t>(salt));
}

/// Each class's images in the order of their hashes. Each split has its own order, so one holdout does not bias the
/// next.
std::vector<std::vector<HashedImage>> hashed_by_class(const Dataset& data, const std::vector<int>& indices,
                                                      Split salt) {
  std::vector<std::vector<HashedImage>> classes(data.classes.size());
  for (const int index : indices) classes[data.images.labels[index]].push_back({hash_of(data, index, salt), index});
  for (auto& images : classes) std::ranges::sort(images);
  return classes;
}

/// Quoted where needed, and never a formula to a spreadsheet.
std::string csv_field(std::string_view text) {
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0;
  if (!is_formula && text.find_first_of(",\"\r\n") == std::string_view::npos) return std::string(text);
  std::string quoted = is_formula ? "\"'" : "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

void hold_out(Dataset& data, Split split, const Holdout& holdout) {
  std::vector<int>& train = data[Split::train];
  double share = holdout.share;
  if (holdout.most > 0) share = std::min(share, holdout.most / static_cast<double>(train.size()));
  if (share == 0) return;

  const auto classes = hashed_by_class(data, train, split);
  std::unordered_set<std::uint64_t> held;
  int counted = 0;
  for (const auto& images : classes) {
    // Rounding the running total, not each class, makes the shares add up.
    const auto before = std::lround(share * counted);
    counted += count_of(images);
    const int wanted = std::max(1, static_cast<int>(std::lround(share * counted) - before));
    for (int i = 0; i < std::min(wanted, count_of(images)); ++i) held.insert(images[i].hash);
  }
  for (const auto& images : classes) {
    if (!images.empty()) held.erase(images.back().hash);
  }
  train.clear();
  for (const auto& images : classes) {
    for (const auto& [hash, index] : images) data[held.contains(hash) ? split : Split::train].push_back(index);
  }
  std::ranges::sort(train);
}

void interleave_classes(Dataset& data, Split split) {
  std::vector<std::pair<double, int>> ranked;
  for (const auto& images : hashed_by_class(data, data[split], Split::train)) {
    for (int i = 0; i < count_of(images); ++i) {
      ranked.emplace_back(static_cast<double>(i) / count_of(images), images[i].index);
    }
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, int>::first);
  std::ranges::transform(ranked, data[split].begin(), &std::pair<double, int>::second);
}

int count_copies_of_training(const Dataset& data, Split split) {
  std::unordered_set<std::uint64_t> trained;
  for (const int index : data[Split::train]) trained.insert(hash_of(data, index, split));
  return static_cast<int>(
      std::ranges::count_if(data[split], [&](int index) { return trained.contains(hash_of(data, index, split)); }));
}

std::string split_table(const Dataset& data) {
  std::vector<std::string_view> split_of(data.images.count(), "unused");
  for (const Split split : kSplits) {
    for (const int index : data[split]) split_of[index] = name_of(split);
  }
  std::string table = "source,index,class,split\n";
  int index = 0;
  for (const Source& source : data.sources) {
    const std::string name = csv_field(source.name);
    for (int i = 0; i < source.count; ++i, ++index) {
      fmt::format_to(std::back_inserter(table), "{},{},{},{}\n", name, i,
                     csv_field(data.classes[data.images.labels[index]]), split_of[index]);
    }
  }
  return table;
}

}  // namespace evoconv
