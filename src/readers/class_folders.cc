#include "readers/class_folders.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/parallel.h"
#include "readers/image_file.h"
#include "readers/names.h"

namespace evoconv {
namespace {

namespace fs = std::filesystem;

/// More unreadable files than this point to a wrong folder, not to a few bad files.
constexpr double kMostSkipped = 0.2;

struct File {
  std::string path;
  std::string class_name;
  Split split = Split::train;
  DecodedImage image{};
  std::string problem{};
};

std::vector<Path> subfolders(const Path& folder) {
  std::vector<Path> folders;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory() && !is_clutter(entry.path())) folders.push_back(entry.path());
  }
  return folders;
}

void list_classes(const Path& folder, Split split, std::vector<File>& files) {
  for (const Path& class_folder : subfolders(folder)) {
    const std::string name = class_folder.filename().string();
    for (fs::recursive_directory_iterator at(class_folder); at != fs::end(at); ++at) {
      if (is_clutter(at->path())) {
        at.disable_recursion_pending();
      } else if (at->is_regular_file()) {
        files.push_back({at->path().string(), name, split});
      }
    }
  }
}

std::vector<File> list_files(const Path& root) {
  const std::vector<Path> folders = subfolders(root);
  const auto split_of = [](const Path& folder) { return split_named(folder.filename().string()); };
  std::vector<File> files;
  // A class can be called "train", but then its folder holds images and not further folders.
  if (std::ranges::any_of(folders,
                          [&](const Path& folder) { return split_of(folder) && !subfolders(folder).empty(); })) {
    for (const Path& folder : folders) {
      if (const auto split = split_of(folder)) {
        list_classes(folder, *split, files);
      } else {
        files.push_back({.path = folder.string(),
                         .class_name = {},
                         .problem = "a folder beside the splits that is not named as one"});
      }
    }
  } else if (folders.size() == 1 && !subfolders(folders[0]).empty()) {
    return list_files(folders[0]);  // the wrapper that unpacking an archive leaves
  } else {
    list_classes(root, Split::train, files);
  }
  std::ranges::sort(files, {}, &File::path);
  return files;
}

void decode_all(std::vector<File>& files, int threads) {
  ThreadPool(threads).balance(count_of(files), [&](int i) {
    if (!files[i].problem.empty()) return;
    try {
      files[i].image = decode_image(read_file(files[i].path));
    } catch (const InputError& error) {
      files[i].problem = error.what();
    }
  });
}

/// Colour, if any image has it.
Shape common_shape(const std::vector<File>& files) {
  Shape shape = files[0].image.shape;
  for (const File& file : files) {
    const Shape& own = file.image.shape;
    if (own.height != shape.height || own.width != shape.width) {
      refuse("{} is {}x{} pixels but {} is {}x{}; resize all images to one size", file.path, own.width, own.height,
             files[0].path, shape.width, shape.height);
    }
    shape.channels = std::max(shape.channels, own.channels);
  }
  return shape;
}

void append_pixels(Images& images, const DecodedImage& image) {
  if (image.shape == images.shape) {
    images.pixels.insert(images.pixels.end(), image.pixels.begin(), image.pixels.end());
  } else {
    for (const std::uint8_t grey : image.pixels) images.pixels.insert(images.pixels.end(), images.shape.channels, grey);
  }
}

}  // namespace

std::optional<Dataset> read_class_folders(const Path& root, int threads) {
  std::vector<File> files = fs::is_directory(root) ? list_files(root) : std::vector<File>();
  if (files.empty()) return std::nullopt;
  decode_all(files, threads);

  Dataset data;
  for (const File& file : files) {
    if (!file.problem.empty()) data.skipped.push_back({file.path, file.problem});
  }
  if (count_of(data.skipped) > kMostSkipped * count_of(files)) {
    refuse("{} of the {} files in {} are not readable images, such as {}: {}", data.skipped.size(), files.size(),
           root.string(), data.skipped[0].path, data.skipped[0].reason);
  }
  std::erase_if(files, [](const File& file) { return !file.problem.empty(); });

  std::map<std::string, int> labels;
  for (const File& file : files) labels[file.class_name] = 0;
  for (auto& [name, label] : labels) {
    label = count_of(data.classes);
    data.classes.push_back(name);
  }
  data.images.shape = common_shape(files);
  data.images.pixels.reserve(files.size() * data.images.shape.size());
  for (File& file : files) {
    data[file.split].push_back(data.images.count());
    data.images.labels.push_back(labels[file.class_name]);
    append_pixels(data.images, std::exchange(file.image, {}));
    data.sources.push_back({std::move(file.path)});
  }
  return data;
}

}  // namespace evoconv
