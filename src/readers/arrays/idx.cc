// MNIST's format: a file of images and a file of labels for each split.
#include <algorithm>
#include <map>

#include "base/named_enum.h"
#include "base/text.h"
#include "readers/arrays/array.h"
#include "readers/files/names.h"

namespace evoconv {
namespace {

constexpr int kMostDimensions = 4;

/// The files whose names start alike, such as "train-".
struct Pair {
  int images = -1;
  int labels = -1;
};

/// Takes the end off a name if it fits the pattern, in which # is any digit and - any of "-._".
bool strip(std::string& name, std::string_view pattern) {
  const auto fits = [](char wanted, char letter) {
    if (wanted == '#') return letter >= '0' && letter <= '9';
    return letter == wanted || (wanted == '-' && (letter == '.' || letter == '_'));
  };
  const std::size_t rest = name.size() - std::min(name.size(), pattern.size());
  if (!std::ranges::equal(pattern, std::string_view(name).substr(rest), fits)) return false;
  name.resize(rest);
  return true;
}

std::map<std::string, Pair> find_pairs(Tree& tree, std::span<const int> files) {
  std::map<std::string, Pair> pairs;
  for (const int file : files) {
    std::string name = lower_case(file_name(tree.paths()[file]));
    const bool is_packed = strip(name, ".gz");
    strip(name, ".idx");
    const bool is_named_idx = strip(name, "-idx#-ubyte");
    const bool holds_images = strip(name, "images");
    if (!holds_images && !strip(name, "labels")) continue;
    if (!is_named_idx && !tree.head(file, 2).starts_with(std::string_view("\0\0", 2))) continue;
    int& place = holds_images ? pairs[name].images : pairs[name].labels;
    if (place < 0 || !is_packed) place = file;  // an unpacked copy beside its .gz is faster to read
  }
  return pairs;
}

Array read_header(ByteStream& stream) {
  const std::map<int, ElementType> types{{0x08, {'u', 1, true}}, {0x09, {'i', 1, true}}, {0x0B, {'i', 2, true}},
                                         {0x0C, {'i', 4, true}}, {0x0D, {'f', 4, true}}, {0x0E, {'f', 8, true}}};
  std::array<std::uint8_t, 4> word{};
  stream.read_exactly(as_chars<std::uint8_t>(word), "its header");
  if (word[0] != 0 || word[1] != 0 || !types.contains(word[2]) || word[3] == 0 || word[3] > kMostDimensions) {
    refuse("is not an IDX file: its magic number is 0x{:02x}, not 0x00000801 (labels) or 0x00000803 (images)",
           fmt::join(word, ""));
  }
  Array array{.type = types.at(word[2]), .sides = std::vector<std::int64_t>(word[3])};
  for (std::int64_t& side : array.sides) {
    stream.read_exactly(as_chars<std::uint8_t>(word), "its header");
    for (const std::uint8_t byte : word) side = side * 256 + byte;
  }
  return array;
}

/// EMNIST stores its images column by column.
void transpose(ArraySource& source) {
  std::swap(source.shape.height, source.shape.width);
  source.read = [read = source.read, shape = source.shape](const ImageSink& sink) {
    std::vector<std::uint8_t> upright;
    read([&](std::string_view label, const Samples& image) {
      sink(label, {shape, interleave(image.bytes, shape.width, upright)});
    });
  };
}

}  // namespace

ArraySources find_idx(Tree& tree, std::span<const int> files, const DataSettings& settings) {
  ArraySources sources;
  for (const auto& [prefix, pair] : find_pairs(tree, files)) {
    if (pair.images < 0) refuse("{} has no file of images beside it", tree.name(pair.labels));
    if (pair.labels < 0) refuse("{} has no file of labels beside it", tree.name(pair.images));
    const Array images = open_array(tree, pair.images, read_header);
    ArraySource source = images_in(images, open_array(tree, pair.labels, read_header), settings);
    source.split = split_in(prefix).value_or(Split::train);
    if (std::ranges::count(sources, source.split, &ArraySource::split) > 0) {
      refuse("{} holds more than one set of {} files; give one file of images as DATA, and its test images as --test",
             tree.root().string(), name_of(source.split));
    }
    if (prefix.starts_with("emnist") && source.holds_bytes && source.shape.channels == 1) transpose(source);
    sources.push_back(std::move(source));
  }
  return sources;
}

}  // namespace evoconv
