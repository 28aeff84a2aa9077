#include "api/prepare.h"

#include <algorithm>
#include <numeric>

#include "api/run_folder.h"
#include "base/arithmetic.h"
#include "base/error.h"
#include "readers/arrays/array.h"
#include "readers/readers.h"

namespace evoconv {
namespace {

Dataset read_given(const Path& path, const std::optional<LabelledArray>& arrays, const ReadOptions& options) {
  return arrays ? load_arrays({array_source(arrays->images, &arrays->labels, options.settings)}, options)
                : read_dataset(path, options);
}

/// The other data's split of that name, or all of it if it has none.
void replace_split(Dataset& data, Split split, const Path& path, const std::optional<LabelledArray>& arrays,
                   ReadOptions options) {
  if (path.empty() && !arrays) return;
  options.fixed = {data.images.shape, data.preprocessing};
  const Dataset other = read_given(path, arrays, options);
  data[split].clear();
  append_images(data, split, other, other[split].empty() ? other.all_images() : other[split]);
}

void check_trainable(const Dataset& data, const Path& path) {
  if (std::ranges::count_if(data.class_counts(Split::train), [](int count) { return count > 0; }) < 2) {
    refuse("the training images of {} are all of one class; a classifier needs two or more", path.string());
  }
  if (data[Split::validation].empty()) {
    refuse("{} has too few distinct {} to hold any out for validation; add some, or give --validation", path.string(),
           data.groups.empty() ? "images" : "groups in a class, by --group-by,");
  }
}

void warn_of_missing_classes(Dataset& data) {
  const std::vector<int> trained = data.class_counts(Split::train);
  const std::vector<int> validated = data.class_counts(Split::validation);
  for (int label = 0; label < count_of(trained); ++label) {
    if (trained[label] == 0) {
      data.warnings.push_back(
          fmt::format("class '{}' has no training images, so it cannot be learnt", data.classes[label]));
    } else if (validated[label] == 0) {
      data.warnings.push_back(fmt::format("class '{}' has {} training image(s) and none for validation",
                                          data.classes[label], trained[label]));
    }
  }
}

}  // namespace

ReadOptions read_options(const Settings& settings, const Observer& observer) {
  return {settings.data,
          settings.thread_count(),
          {},
          [&observer](std::string_view step, std::int64_t done, std::int64_t total) {
            if (observer.interrupted()) throw Interrupted();
            observer.counted(step, done, total);
          }};
}

Preparer preparer_of(const Model& model, const Settings& settings) {
  Preparer preparer{model.network.graph.input.image, model.preprocessing};
  const Shape& input = preparer.shape;
  const Shape size = settings.data.parsed_size().value_or(input);
  if (size.height != input.height || size.width != input.width || (settings.data.grey && input.channels != 1)) {
    refuse("the model takes images of {}x{} in {} channel(s), which --size and --grey cannot change", input.height,
           input.width, input.channels);
  }
  if (const auto crop = settings.data.parsed_crop()) preparer.preprocessing.crop = crop;
  return preparer;
}

std::string skip_note(const SkippedFile& file) { return fmt::format("Skipped {}: {}", file.path, file.reason); }

Groups complete_splits(Dataset& data, const Settings& settings, bool wants_test) {
  if (!wants_test) data[Split::test].clear();
  const bool lacks_test = wants_test && data[Split::test].empty();
  const bool lacks_validation = data[Split::validation].empty();
  Groups groups;
  if (lacks_test || lacks_validation) groups = find_groups(data, data[Split::train], settings.thread_count());
  data.warnings.insert(data.warnings.end(), groups.warnings.begin(), groups.warnings.end());
  // A rare class needs validation images more than test images.
  if (lacks_test) hold_out(data, Split::test, settings.test, groups, lacks_validation ? 2 : 1);
  if (lacks_validation) hold_out(data, Split::validation, settings.validation_holdout(), groups);
  interleave_classes(data, Split::validation);
  return groups;
}

Duplicates complete_and_check(Dataset& data, const Settings& settings, bool wants_test) {
  const std::array is_given{false, !data[Split::validation].empty(), wants_test && !data[Split::test].empty()};
  Groups groups = complete_splits(data, settings, wants_test);
  if (is_given[1] || is_given[2]) {
    std::vector<int> all;
    for (const Split split : kSplits) all.insert(all.end(), data[split].begin(), data[split].end());
    groups = find_groups(data, all, settings.thread_count());
  }
  Duplicates found{count_shared_with_training(data, groups.copies), count_shared_with_training(data, groups.relatives)};
  for (const Split split : {Split::validation, Split::test}) {
    const int at = static_cast<int>(split);
    const int copies = found.copies[at];
    const int others = found.relatives[at] - copies;
    const auto warn = [&](int count, const char* what) {
      data.warnings.push_back(fmt::format("{} of the {} {} images {}, which flatters that score", count,
                                          data[split].size(), name_of(split), what));
    };
    if (copies > 0) warn(copies, "are copies of training images");
    // Among many simple images, a few are alike by chance.
    if (is_given[at] && 100 * others > (data.groups.empty() ? count_of(data[split]) : 0))
      warn(others, data.groups.empty() ? "are near-copies of training images" : "share a group with training images");
  }
  warn_of_missing_classes(data);
  return found;
}

Dataset load_for_training(const DataPaths& paths, const Settings& settings, const std::optional<Model>& start,
                          const Observer& observer) {
  const bool wants_test = paths.test != "none";
  ReadOptions options = read_options(settings, observer);
  if (start) options.fixed = preparer_of(*start, settings);
  Dataset data = read_given(paths.data, paths.arrays, options);
  replace_split(data, Split::validation, paths.validation, paths.validation_arrays, options);
  if (wants_test) replace_split(data, Split::test, paths.test, paths.test_arrays, options);
  complete_and_check(data, settings, wants_test);
  for (const SkippedFile& file : data.skipped) observer.note(skip_note(file));
  check_trainable(data, paths.arrays ? "the array" : paths.data);
  for (const std::string& warning : data.warnings) observer.note(fmt::format("Warning: {}.", warning));
  const Shape& shape = data.images.shape;
  observer.note(fmt::format("{} classes, at {}x{} in {} channel(s): {} training, {} validation and {} test images.",
                            data.classes.size(), shape.height, shape.width, shape.channels, data[Split::train].size(),
                            data[Split::validation].size(), data[Split::test].size()));
  return data;
}

Task make_task(Dataset& data, const Settings& settings, std::optional<Model> start, const Observer& observer) {
  Input input;
  if (start) {
    put_classes_first(data, start->classes);
    const std::vector<int> counts = data.class_counts(Split::train);
    for (int label = 0; label < count_of(start->classes); ++label) {
      if (counts[label] == 0)
        refuse("the data lacks the model's class '{}', which training would unlearn; add images of it",
               start->classes[label]);
    }
    input = start->network.graph.input;
  } else {
    auto [mean, deviation] = channel_statistics(data);
    input = {data.images.shape, std::move(mean), std::move(deviation)};
  }
  return {.input = std::move(input),
          .classes = data.classes,
          .class_counts = data.class_counts(Split::train),
          .validation_images = count_of(data[Split::validation]),
          .limits = settings.limits,
          .metric = settings.metric,
          .seed = static_cast<std::uint64_t>(settings.seed),
          .seconds = settings.seconds(),
          .threads = settings.ordered ? 1 : settings.thread_count(),
          .all_threads = settings.ordered ? 1 : settings.thread_count(),
          .start = std::move(start),
          .note = observer.note};
}

Score score_on(const Dataset& data, std::span<const int> images, std::span<const float> logits) {
  std::vector<int> labels;
  for (const int index : images) labels.push_back(data.images.labels[index]);
  return score_logits(logits, labels, count_of(logits) / count_of(images));
}

ArraySource array_source(const ImageArray& images, const std::vector<std::string>* labels,
                         const DataSettings& settings) {
  Array array{"the array", {images.kind, images.item_size}, images.shape};
  if (!array.type.is_number()) refuse("images must be integers or floats of 1 to 8 bytes");
  if (images.shape.empty() || std::ranges::min(images.shape) < 1 ||
      std::ranges::max(images.shape) > std::numeric_limits<int>::max()) {
    refuse("the array of images is empty or too long");
  }
  const std::string_view bytes(static_cast<const char*>(images.data), static_cast<std::size_t>(array.bytes()));
  array.open = [bytes] { return open_memory(bytes); };
  ArraySource source = images_in(array, std::nullopt, settings);
  if (labels == nullptr) return source;
  if (count_of(*labels) != source.count) refuse("there are {} images, but {} labels", source.count, labels->size());
  source.read = [read = source.read, labels](const ImageSink& sink) {
    auto label = labels->begin();
    read([&](std::string_view /*none*/, const Samples& image) { sink(*label++, image); });
  };
  return source;
}

void check_folder_of(const Path& file) {
  const Path folder = std::filesystem::absolute(file).parent_path();
  if (!std::filesystem::is_directory(folder))
    refuse("cannot write {}: the folder {} does not exist", file.string(), folder.string());
}

void check_new_file(const Path& file) {
  if (std::filesystem::exists(file)) refuse("{} already exists; choose another --out", file.string());
  check_folder_of(file);
}

Path model_file(const Path& model_or_run) {
  return std::filesystem::is_directory(model_or_run) ? model_or_run / kBestModelFile : model_or_run;
}

}  // namespace evoconv
