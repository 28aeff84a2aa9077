#include "evolve/exact/exact.h"

namespace evoconv {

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
  breeding.describe(schema, "exact.");
  recipe.describe(schema, "exact.");
}

}  // namespace evoconv
