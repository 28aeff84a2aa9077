// The binary versions of CIFAR-10 and CIFAR-100: records of one or two label bytes and three planes of 32x32.
#include <algorithm>

#include "base/arithmetic.h"
#include "base/text.h"
#include "readers/arrays/array.h"
#include "readers/files/names.h"

namespace evoconv {
namespace {

constexpr Shape kImage{3, 32, 32};
constexpr int kPixels = 3 * 32 * 32;

/// 1 for CIFAR-10, 2 for CIFAR-100, or 0 for another file.
int label_bytes_of(const Tree& tree, int file) {
  const std::string& path = tree.paths()[file];
  if (extension_of(path) != "bin" || tree.size(file) == 0) return 0;
  for (const int label_bytes : {1, 2}) {
    if (tree.size(file) % (label_bytes + kPixels) == 0) return label_bytes;
  }
  if (file_name(path).find("_batch") == std::string_view::npos && !split_named(Path(path).stem().string())) return 0;
  refuse("{} is cut short: it is no whole number of CIFAR records; fetch or copy it again", tree.name(file));
}

std::vector<std::string> names_in(Tree& tree, std::span<const int> files, std::string_view name) {
  constexpr std::size_t kLongestList = 1 << 16;
  std::vector<std::string> names;
  const auto found = std::ranges::find(files, name, [&](int file) { return file_name(tree.paths()[file]); });
  const std::string text = found == files.end() ? "" : tree.head(*found, kLongestList);
  for (const std::string_view line : split_text(text, "\r\n")) names.emplace_back(trimmed(line));
  return names;
}

}  // namespace

ArraySources find_cifar(Tree& tree, std::span<const int> files, const DataSettings& settings) {
  const bool is_coarse = settings.labels == "coarse";
  ArraySources sources;
  for (const int file : files) {
    const int label_bytes = label_bytes_of(tree, file);
    if (label_bytes == 0) continue;
    const std::int64_t count = tree.size(file) / (label_bytes + kPixels);
    const Array records{.name = tree.name(file), .sides = {count, label_bytes + kPixels}, .open = [&tree, file] {
                          return tree.open(file);
                        }};
    const char* list = label_bytes == 1 ? "batches.meta.txt"
                       : is_coarse      ? "coarse_label_names.txt"
                                        : "fine_label_names.txt";
    const auto read = [=, names = names_in(tree, files, list)](const ImageSink& sink) {
      const int classes = !names.empty() ? count_of(names) : label_bytes == 1 ? 10 : 100;
      std::vector<std::uint8_t> pixels;
      records.for_each_item([&](std::span<const char> item) {
        const std::span record(reinterpret_cast<const std::uint8_t*>(item.data()), item.size());
        const int label = record[is_coarse ? 0 : label_bytes - 1];
        if (label >= classes)
          refuse("is damaged or not CIFAR: it has the label {}, and there are {} classes", label, classes);
        sink(names.empty() ? std::to_string(label) : names[label],
             {kImage, interleave(record.last(kPixels), 3, pixels)});
      });
    };
    sources.push_back({records.name, split_in(file_name(tree.paths()[file])).value_or(Split::train),
                       static_cast<int>(count), kImage, true, read});
  }
  return sources;
}

}  // namespace evoconv
