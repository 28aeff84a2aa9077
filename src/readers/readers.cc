#include "readers/readers.h"

#include <utility>

#include "base/error.h"
#include "readers/class_folders.h"
#include "readers/idx.h"

namespace evoconv {
namespace {

Dataset read_any(const Path& path, int threads) {
  if (!std::filesystem::exists(path)) refuse("cannot read {}: there is no such file or folder", path.string());
  if (auto data = read_idx(path)) return std::move(*data);
  if (auto data = read_class_folders(path, threads)) return std::move(*data);
  refuse(
      "found no labelled images in {}; give a folder of IDX files such as train-images-idx3-ubyte.gz, or one with a "
      "folder of JPEG or PNG images for each class",
      path.string());
}

}  // namespace

Dataset read_dataset(const Path& path, int threads) {
  try {
    Dataset data = read_any(path, threads);
    if (data[Split::train].empty()) {
      std::swap(data[Split::train], data[data[Split::test].empty() ? Split::validation : Split::test]);
    }
    return data;
  } catch (const std::filesystem::filesystem_error& error) {
    refuse("cannot read {}: {}", error.path1().string(), error.code().message());
  }
}

}  // namespace evoconv
