// Pairs images with labels among .npy files, loose or in .npz archives.
#include <algorithm>
#include <map>

#include "base/named_enum.h"
#include "base/text.h"
#include "readers/arrays/npy.h"
#include "readers/files/names.h"

namespace evoconv {
namespace {

struct Found {
  Array array;
  std::string key;  ///< as in "x_train"
};

struct Finds {
  std::map<Split, std::vector<Found>> by_split;
  std::string problem;  ///< of an array that cannot be read, which matters only if it is missed
};

void collect(Tree& tree, std::span<const int> files, const std::string& above, const std::shared_ptr<Tree>& owner,
             Finds& finds) {
  for (const int file : files) {
    const std::string path = above + tree.paths()[file];
    if (extension_of(path) == "npz" && above.empty()) {
      const std::shared_ptr<Tree> inner =
          open_archive(tree.name(file), [&tree, file] { return tree.open(file); }, tree.size(file));
      collect(*inner, inner->all_files(), path + "/", inner, finds);
    } else if (!has_image_extension(path) && is_npy(tree.head(file, kNpyHead))) {
      try {
        Array array = open_npy(tree, file);
        array.open = [owner, open = array.open] { return open(); };
        finds.by_split[split_in(path).value_or(Split::train)].push_back({array, Path(path).stem().string()});
      } catch (const InputError& error) {
        if (finds.problem.empty()) finds.problem = error.what();
        // A damaged split must not just vanish.
        if (split_in(path)) throw;
      }
    }
  }
}

std::string keys_of(const std::vector<Found>& arrays) {
  std::vector<std::string> keys;
  keys.reserve(arrays.size());
  for (const Found& found : arrays)
    keys.push_back(fmt::format("{} ({})", found.key, fmt::join(found.array.sides, "x")));
  return fmt::format("{}", fmt::join(keys, ", "));
}

/// Keeps those that `is_preferred`, if there are any.
template <class Predicate>
void prefer(std::vector<Found>& arrays, Predicate is_preferred) {
  if (std::ranges::any_of(arrays, is_preferred)) std::erase_if(arrays, std::not_fn(is_preferred));
}

std::optional<ArraySource> pair_up(const Tree& tree, const std::vector<Found>& arrays, Split split,
                                   const DataSettings& settings) {
  std::vector<Found> images;
  std::ranges::copy_if(arrays, std::back_inserter(images), [&](const Found& found) {
    return !names_labels(found.key) && image_shape_of(found.array, settings);
  });
  prefer(images, [](const Found& found) { return found.array.sides.size() > 2; });
  std::vector<Found> labels;
  std::ranges::copy_if(arrays, std::back_inserter(labels), [&](const Found& found) {
    return found.array.sides.size() <= 2 && (images.empty() || found.array.name != images[0].array.name);
  });
  if (!images.empty())
    prefer(labels, [&](const Found& found) { return found.array.sides[0] == images[0].array.sides[0]; });
  if (!settings.labels.empty()) {
    std::erase_if(labels, [&](const Found& found) {
      return lower_case(found.key).find(lower_case(settings.labels)) == std::string::npos;
    });
  }
  prefer(labels, [](const Found& found) { return names_labels(found.key); });
  if (images.size() == 1 && labels.size() == 1) {
    ArraySource source = images_in(images[0].array, labels[0].array, settings);
    source.split = split;
    return source;
  }
  if (labels.empty() && split == Split::test) return std::nullopt;  // as competitions ship it
  refuse("{} needs one array of {} images (NxHxW or NxHxWxC) and one of their labels, but has {}{}",
         tree.root().string(), name_of(split), keys_of(arrays),
         labels.size() > 1 && images.size() == 1 ? "; name the labels with --labels NAME" : "");
}

}  // namespace

ArraySources find_numpy(Tree& tree, std::span<const int> files, const DataSettings& settings) {
  Finds finds;
  collect(tree, files, "", nullptr, finds);
  const auto has_images = [&](const auto& entry) {
    return std::ranges::any_of(entry.second,
                               [&](const Found& found) { return image_shape_of(found.array, settings).has_value(); });
  };
  // Class names and the like belong to no split.
  if (std::ranges::any_of(finds.by_split, has_images)) std::erase_if(finds.by_split, std::not_fn(has_images));
  ArraySources sources;
  for (const auto& [split, arrays] : finds.by_split) {
    if (arrays.size() < 2 && !finds.problem.empty()) break;
    if (auto source = pair_up(tree, arrays, split, settings)) sources.push_back(std::move(*source));
  }
  if (sources.empty() && !finds.problem.empty()) refuse("{}", finds.problem);
  return sources;
}

}  // namespace evoconv
