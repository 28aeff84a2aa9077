// From what the user named to what engines and strategies take.
#pragma once

#include <memory>

#include "api/settings.h"
#include "engine/engine.h"
#include "readers/arrays/array_source.h"

namespace evoconv {

/// The observer must outlive the options.
ReadOptions read_options(const Settings& settings, const Observer& observer);

/// The model's own, with the settings' crop if they have one. Refuses settings that ask for another input.
Preparer preparer_of(const Model& model, const Settings& settings);

std::string skip_note(const SkippedFile& file);

/// Holds out the splits that the data lacks. If it lacks any, returns the groups among its former training images.
Groups complete_splits(Dataset& data, const Settings& settings, bool wants_test = true);

/// By split, the images that repeat a training image.
struct Duplicates {
  std::array<int, kSplits.size()> copies;
  std::array<int, kSplits.size()> relatives;  ///< also near-copies, or members of one group
};

/// The same, and adds warnings about leaks between the splits and about classes that one of them lacks.
Duplicates complete_and_check(Dataset& data, const Settings& settings, bool wants_test = true);

/// Reads the data and gives it all its splits. Refuses data that cannot be trained on.
Dataset load_for_training(const DataPaths& paths, const Settings& settings, const std::optional<Model>& start,
                          const Observer& observer);

/// With a starting model, the data is matched to it, and must have all its classes.
Task make_task(Dataset& data, const Settings& settings, std::optional<Model> start, const Observer& observer);

/// `logits` has a row for each of the images.
Score score_on(const Dataset& data, std::span<const int> images, std::span<const float> logits);

/// The images and the labels, if there are any, must outlive the source.
ArraySource array_source(const ImageArray& images, const std::vector<std::string>* labels,
                         const DataSettings& settings);

/// Both throw InputError if the file cannot be written; the second also if it exists.
void check_folder_of(const Path& file);
void check_new_file(const Path& file);

/// Wherever a model is asked for, a run means its best model.
Path model_file(const Path& model_or_run);

}  // namespace evoconv
