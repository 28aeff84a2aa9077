#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/preprocessing.h"
#include "base/shape.h"

namespace evoconv {

enum class Split : std::uint8_t { train, validation, test };
constexpr auto names_of(Split /*tag*/) { return std::array{"train", "validation", "test"}; }
inline constexpr std::array kSplits{Split::train, Split::validation, Split::test};

/// Labelled images of one shape, each stored as [row][column][channel] bytes.
struct Images {
  Shape shape{};
  std::vector<std::uint8_t> pixels{};
  std::vector<int> labels{};

  [[nodiscard]] int count() const { return static_cast<int>(labels.size()); }
  [[nodiscard]] std::span<const std::uint8_t> image(int index) const {
    return std::span(pixels).subspan(index * shape.size(), shape.size());
  }
};

struct SkippedFile {
  std::string path;
  std::string reason;
};

/// A file that holds the next `count` images.
struct Source {
  std::string name;
  int count = 1;
};

/// Hashes of an image as it came, one for each split.
using Fingerprint = std::array<std::uint64_t, kSplits.size()>;
Fingerprint fingerprint_of(std::span<const std::uint8_t> bytes);

/// Splits are lists of indices into one block of images, so splitting copies no pixels.
struct Dataset {
  Images images;
  std::vector<std::string> classes;
  std::array<std::vector<int>, kSplits.size()> splits;
  std::vector<Source> sources;
  std::vector<SkippedFile> skipped;
  std::vector<std::string> warnings;
  Preprocessing preprocessing;
  Shape smallest;  ///< of the images as they came, by area
  Shape largest;
  std::vector<Fingerprint> fingerprints;  ///< one for each image, or none if the pixels are as they came
  std::vector<std::uint64_t> groups;      ///< for each image a hash of the group that the user gave it, or none

  std::vector<int>& operator[](Split split) { return splits[static_cast<int>(split)]; }
  const std::vector<int>& operator[](Split split) const { return splits[static_cast<int>(split)]; }
  [[nodiscard]] std::vector<int> class_counts(Split split) const;
  [[nodiscard]] std::uint64_t hash(int index, Split salt) const;
  [[nodiscard]] std::vector<int> all_images() const;
};

/// Relabels by name so that the classes start with `names`, in that order. The data's other classes follow.
void put_classes_first(Dataset& data, const std::vector<std::string>& names);

/// Adds the images `indices` of `other` to a split of `data`, matching classes by name. Both must have one shape.
void append_images(Dataset& data, Split split, const Dataset& other, std::span<const int> indices);

struct ChannelStatistics {
  std::vector<float> mean;
  std::vector<float> deviation;
};

/// Of the training images, with pixels in 0..1. A constant channel gets deviation 1.
ChannelStatistics channel_statistics(const Dataset& data);

}  // namespace evoconv
