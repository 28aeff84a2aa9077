#include "readers/unlabelled.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "readers/arrays/array_source.h"
#include "readers/files/for_each_file.h"
#include "readers/files/names.h"
#include "readers/images/file_list.h"
#include "readers/readers.h"

namespace evoconv {
namespace {

class BatchReader {
 public:
  BatchReader(const Preparer& preparer, const ReadOptions& options,
              const std::function<void(const UnlabelledBatch&)>& use)
      : preparer_(preparer), options_(options), use_(use), batch_{{preparer.shape}} {}

  void read(const std::vector<Path>& paths) {
    std::vector<Path> loose;
    for (const Path& path : paths) {
      const std::shared_ptr<Tree> tree = open_tree(path);
      const std::shared_ptr<Tree> single = tree ? nullptr : open_files({path});
      if (single && (has_image_extension(path.string()) || is_image(single->head(0, kImageHead)))) {
        loose.push_back(path);
        continue;
      }
      read_loose(std::exchange(loose, {}));
      if (tree) {
        read_tree(*tree);
      } else if (const auto source = open_unlabelled(*single, 0, options_.settings)) {
        read_array(*source);
      } else {
        loose.push_back(path);
      }
    }
    read_loose(loose);
  }

  void read_array(const ArraySource& source) {
    check_scale(source, preparer_, options_);
    batch_.images.pixels.resize(std::min(capacity(), source.count) * preparer_.shape.size());
    int index = 0;
    source.read([&](std::string_view /*label*/, const Samples& image) {
      preparer_.fit(image, slot(count_of(batch_.names)));
      batch_.names.push_back(fmt::format("{}[{}]", source.name, index++));
      if (count_of(batch_.names) < capacity() && index < source.count) return;
      hand_over();
      options_.progress("Predicting", index, source.count);
    });
  }

 private:
  /// Many small images keep the threads busy, and few large ones keep answers coming.
  [[nodiscard]] int capacity() const {
    constexpr std::int64_t kBatchBytes = 2 << 20;
    return static_cast<int>(std::max<std::int64_t>(kBatchBytes / preparer_.shape.size(), 32 * options_.threads));
  }

  std::span<std::uint8_t> slot(int place) {
    return std::span(batch_.images.pixels).subspan(place * preparer_.shape.size(), preparer_.shape.size());
  }

  void hand_over() {
    batch_.images.labels.resize(batch_.names.size());
    use_(batch_);
    batch_.names.clear();
    batch_.skipped.clear();
  }

  void read_loose(const std::vector<Path>& paths) {
    const std::shared_ptr<Tree> tree = open_files(paths);
    read_files(*tree, tree->all_files());
  }

  void read_tree(Tree& tree) {
    std::vector<int> images = find_images(tree);
    if (images.empty()) refuse("found no images in {}", tree.root().string());
    if (tree.is_sequential()) std::ranges::sort(images);
    read_files(tree, images);
  }

  void read_files(Tree& tree, std::span<const int> all) {
    for (int first = 0; first < count_of(all); first += capacity()) {
      const auto files = all.subspan(first, std::min(capacity(), count_of(all) - first));
      batch_.images.pixels.resize(files.size() * preparer_.shape.size());
      const auto problems = for_each_file(
          tree, files, std::min(options_.threads, count_of(files)),
          [&](int place, std::string_view bytes) { preparer_.prepare(bytes, slot(place)); },
          [&](int done) { options_.progress("Predicting", first + done, count_of(all)); });
      for (int place = 0; place < count_of(files); ++place) {
        if (!problems[place].empty()) {
          batch_.skipped.push_back({tree.name(files[place]), problems[place]});
          continue;
        }
        if (!batch_.skipped.empty()) std::ranges::copy(slot(place), slot(count_of(batch_.names)).begin());
        batch_.names.push_back(tree.name(files[place]));
      }
      hand_over();
    }
  }

  const Preparer& preparer_;
  const ReadOptions& options_;
  const std::function<void(const UnlabelledBatch&)>& use_;
  UnlabelledBatch batch_;
};

}  // namespace

void for_each_batch(const std::vector<Path>& paths, const Preparer& preparer, const ReadOptions& options,
                    const std::function<void(const UnlabelledBatch&)>& use) {
  try {
    BatchReader(preparer, options, use).read(paths);
  } catch (const std::filesystem::filesystem_error& error) {
    refuse("cannot read {}: {}", error.path1().string(), error.code().message());
  }
}

void for_each_batch(const ArraySource& source, const Preparer& preparer, const ReadOptions& options,
                    const std::function<void(const UnlabelledBatch&)>& use) {
  BatchReader(preparer, options, use).read_array(source);
}

}  // namespace evoconv
