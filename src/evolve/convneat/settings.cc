#include "evolve/convneat/convneat.h"

namespace evoconv {

void ConvneatSettings::describe(Schema& schema) {
  schema.add("convneat.population", population, {1, 100000}, "Parents, and survivors of each generation");
  schema.add("convneat.children", children, {0, 1e6}, "In each generation; 0 is one for each parent");
  schema.add("convneat.generations", generations, {},
             "Until the search ends; 0, or the default under --evaluations, is until the budget does");
  schema.add("convneat.epochs", epochs, {1e-6, 1e6}, "Of training for each child; may be a fraction");
  schema.add("convneat.most_weights", most_weights, kAnyCount,
             "That a child may add to the first genome, so that a population fits in memory");
  schema.add("convneat.fit_to_time", fit_to_time,
             "Under a short time, shrink the population and the epochs and lift the generations, if at their defaults");
  schema.add("convneat.merge_duplicates", merge_duplicates, "Paths with the same nodes become one");
  schema.add("convneat.paper_only", paper_only,
             "The paper's five mutations alone: no crossover, merging or delete_path");
  schema.add("convneat.crossover.paths", path_crossover, kFraction,
             "Chance that a child takes whole paths of a second parent");
  schema.add("convneat.crossover.splice", splice_crossover, kFraction,
             "Chance that it gains a path spliced at a shared node");
  for (convneat::Operator& op : operators)
    schema.add("convneat.mutation." + op.name, op.rate, kFraction, "Chance of " + op.help);
  recipe.describe(schema, "convneat.");
}

}  // namespace evoconv
