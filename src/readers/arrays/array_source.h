// Many images in one file, and the formats that hold them.
#pragma once

#include "readers/files/tree.h"
#include "readers/options.h"

namespace evoconv {

using ImageSink = std::function<void(std::string_view label, const Samples& image)>;

struct ArraySource {
  std::string name{};
  Split split = Split::train;
  int count = 0;
  Shape shape{};
  bool holds_bytes = true;

  /// Gives the sink `count` images, anew on each call. The labels are empty if there are none.
  std::function<void(const ImageSink&)> read{};
};
using ArraySources = std::vector<ArraySource>;

// Each looks at the given files of a tree, which must outlive the sources, and finds none if its format is not there.
ArraySources find_idx(Tree& tree, std::span<const int> files, const DataSettings& settings);
ArraySources find_cifar(Tree& tree, std::span<const int> files, const DataSettings& settings);
ArraySources find_numpy(Tree& tree, std::span<const int> files, const DataSettings& settings);
ArraySources find_pixel_rows(Tree& tree, std::span<const int> files, const DataSettings& settings);

/// The images of one .npy file or one table of pixel rows, with or without labels.
std::optional<ArraySource> open_unlabelled(Tree& tree, int file, const DataSettings& settings);

/// Refuses a source whose values are not on the scale that the preparer was fitted on.
void check_scale(const ArraySource& source, const Preparer& preparer, const ReadOptions& options);

Dataset load_arrays(const ArraySources& sources, const ReadOptions& options);

}  // namespace evoconv
