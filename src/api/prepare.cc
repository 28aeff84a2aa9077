#include "api/prepare.h"

#include <algorithm>
#include <numeric>

#include "api/run_folder.h"
#include "base/arithmetic.h"
#include "base/error.h"
#include "engine/cpu/cpu.h"
#include "engine/host_engine.h"
#include "readers/readers.h"

namespace evoconv {
namespace {

/// The other data's split of that name, or all of it if it has none.
void replace_split(Dataset& data, Split split, const Path& path, int threads) {
  const Dataset other = read_dataset(path, threads);
  std::vector<int> all(other.images.count());
  std::iota(all.begin(), all.end(), 0);
  data[split].clear();
  try {
    append_images(data, split, other, other[split].empty() ? all : other[split]);
  } catch (const InputError& error) {
    refuse("cannot use {} as the {} split: {}", path.string(), name_of(split), error.what());
  }
}

void check_classes(const Dataset& data, const Path& path, const Observer& observer) {
  const std::vector<int> trained = data.class_counts(Split::train);
  const std::vector<int> validated = data.class_counts(Split::validation);
  if (std::ranges::count_if(trained, [](int count) { return count > 0; }) < 2) {
    refuse("the training images of {} are all of one class; a classifier needs two or more", path.string());
  }
  if (data[Split::validation].empty()) {
    refuse("{} has too few distinct images to hold any out for validation; add images or give --validation",
           path.string());
  }
  for (int label = 0; label < count_of(trained); ++label) {
    if (trained[label] == 0) {
      observer.note(
          fmt::format("Warning: class '{}' has no training images, so it cannot be learnt.", data.classes[label]));
    } else if (validated[label] == 0) {
      observer.note(fmt::format("Warning: class '{}' has no validation images.", data.classes[label]));
    }
  }
}

}  // namespace

void complete_splits(Dataset& data, const Settings& settings, bool wants_test) {
  if (!wants_test) data[Split::test].clear();
  if (wants_test && data[Split::test].empty()) hold_out(data, Split::test, settings.test);
  if (data[Split::validation].empty()) hold_out(data, Split::validation, settings.validation_holdout());
  interleave_classes(data, Split::validation);
}

Dataset load_for_training(const DataPaths& paths, const Settings& settings, const Observer& observer) {
  const int threads = settings.thread_count();
  const bool wants_test = paths.test != "none";
  Dataset data = read_dataset(paths.data, threads);
  if (!paths.validation.empty()) replace_split(data, Split::validation, paths.validation, threads);
  if (!paths.test.empty() && wants_test) replace_split(data, Split::test, paths.test, threads);
  complete_splits(data, settings, wants_test);
  for (const SkippedFile& file : data.skipped) observer.note(fmt::format("Skipped {}: {}", file.path, file.reason));
  check_classes(data, paths.data, observer);
  for (const Split split : {Split::validation, Split::test}) {
    if (const int copies = count_copies_of_training(data, split); copies > 0) {
      observer.note(
          fmt::format("Warning: {} of the {} {} images are copies of training images, which flatters that score.",
                      copies, data[split].size(), name_of(split)));
    }
  }
  const Shape& shape = data.images.shape;
  observer.note(fmt::format("{} classes, {}x{}x{}: {} training, {} validation and {} test images.", data.classes.size(),
                            shape.channels, shape.height, shape.width, data[Split::train].size(),
                            data[Split::validation].size(), data[Split::test].size()));
  return data;
}

void match_model(Dataset& data, const Model& model) {
  const Shape& wanted = model.network.graph.input.image;
  const Shape& given = data.images.shape;
  if (wanted != given) {
    refuse("the model takes images of {}x{}x{} (channels x height x width), but these are {}x{}x{}", wanted.channels,
           wanted.height, wanted.width, given.channels, given.height, given.width);
  }
  put_classes_first(data, model.classes);
}

Task make_task(Dataset& data, const Settings& settings, std::optional<Model> start, const Observer& observer) {
  Input input;
  if (start) {
    match_model(data, *start);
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
          .start = std::move(start),
          .note = observer.note};
}

std::unique_ptr<Engine> make_engine(const Dataset& data) { return std::make_unique<HostEngine>(data, cpu::backend()); }

Score score_model(const Engine& engine, const Dataset& data, const Model& model, std::span<const int> images,
                  int threads) {
  std::vector<int> labels;
  for (const int index : images) labels.push_back(data.images.labels[index]);
  return score_logits(engine.logits(model.network, images, threads), labels, count_of(model.classes));
}

Path model_file(const Path& model_or_run) {
  return std::filesystem::is_directory(model_or_run) ? model_or_run / kBestModelFile : model_or_run;
}

}  // namespace evoconv
