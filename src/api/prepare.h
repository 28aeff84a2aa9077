// From what the user named to what engines and strategies take.
#pragma once

#include <memory>

#include "api/settings.h"
#include "engine/engine.h"

namespace evoconv {

/// Holds out the splits that the data lacks.
void complete_splits(Dataset& data, const Settings& settings, bool wants_test = true);

/// Reads the data and gives it all its splits. Refuses data that cannot be trained on.
Dataset load_for_training(const DataPaths& paths, const Settings& settings, const Observer& observer);

/// Puts the model's classes first. Refuses images of another size.
void match_model(Dataset& data, const Model& model);

/// With a starting model, the data is matched to it, and must have all its classes.
Task make_task(Dataset& data, const Settings& settings, std::optional<Model> start, const Observer& observer);

std::unique_ptr<Engine> make_engine(const Dataset& data);

Score score_model(const Engine& engine, const Dataset& data, const Model& model, std::span<const int> images,
                  int threads);

/// Wherever a model is asked for, a run means its best model.
Path model_file(const Path& model_or_run);

}  // namespace evoconv
