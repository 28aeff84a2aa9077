#include "evolve/exact/exact.h"

namespace evoconv {

ExactSettings fast_exact_settings() {
  ExactSettings settings{
      .population = 4,
      .validation_share = 0.1,
      .pooling = true,
      .norm = Norm::before_activation,
      .pool_overlap = 1,
      .adaptive_rates = true,
      .gentle_inheritance = true,
      .augment = 0.7,
      .final_share = 0.6,
      .recipe = {.batch = 128, .optimiser = Method::adamw, .schedule = Schedule::linear, .rate = 0.004, .decay = 0.01}};
  settings.breeding.most_mutations = 16;
  settings.breeding.crossover = {1, 1};
  settings.breeding.crossover_rate = 0.1;
  return settings;
}

void ExactSettings::describe(Schema& schema) {
  schema.add("exact.population", population, {1, 100000}, "Genomes kept");
  schema.add("exact.epochs", epochs, {1e-6, 1e6}, "Of training for each candidate; may be a fraction");
  schema.add("exact.validation_images", validation_images, {}, "Validation images that decide fitness; 0 is all");
  schema.add("exact.validation_share", validation_share, {1e-6, 0.9},
             "Of the training images, if there is no validation split");
  schema.add("exact.fit_to_time", fit_to_time,
             "Under a short time, shrink those of the first three that are at their defaults");
  schema.add("exact.node_operators", node_operators, "Add, split, merge, enable and disable nodes");
  schema.add("exact.pooling", pooling, "Edges may be fractional max pooling");
  schema.add("exact.most_resize", most_resize, {1, 100},
             "Pixels that one mutation adds to or takes from a node's side");
  schema.add("exact.padding", padding, {0, 100}, "Zeros around the image");
  schema.add("exact.norm", norm, "Where batch norm stands in a node");
  schema.add("exact.leak", leak, kFraction, "Slope of the activation below zero");
  schema.add("exact.cap", cap, {1e-3, 1e9}, "Largest value of the activation");
  schema.add("exact.pool_overlap", pool_overlap, {0, 100},
             "Each pooling edge's windows overlap by up to this many pixels");
  schema.add("exact.adaptive_rates", adaptive_rates,
             "Mutation weights follow measured gains, growth first and pruning later");
  schema.add("exact.simplex", simplex, "Evolve the rate, momentum and decay and their factors");
  schema.add("exact.gentle_inheritance", gentle_inheritance,
             "New filters start small, and resized or replaced ones keep their overlap");
  schema.add("exact.augment", augment, kFraction,
             "Strength, in the final training, of the augmentations that prove harmless");
  schema.add("exact.final_share", final_share, {0, 0.99},
             "Of the time, for a final annealed training of the winner; 0 is none");
  schema.add("exact.final_epochs", final_epochs, {1e-6, 1e6}, "Of that training, when there is no time limit");
  breeding.describe(schema, "exact.");
  recipe.describe(schema, "exact.");
}

}  // namespace evoconv
