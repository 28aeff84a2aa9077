#include "evolve/layered/layered.h"

namespace evoconv {

LayeredSettings::LayeredSettings()
    : recipe{.batch = 128,
             .shard = 64,
             .optimiser = Method::muon,
             .schedule = Schedule::linear,
             .rate = 0.01,
             .muon_rate = 0.06,
             .momentum = 0.8,
             .decay = 0,
             .label_smoothing = 0.1,
             .precision = Precision::bf16} {
  breeding.crossover_rate = 0.1;
  breeding.crossover = {1, 0.5};
  breeding.most_new_edges = 1;
  // A layer is a large part of its network, so side branches seldom pay for their weights.
  for (const char* name :
       {"disable_edge", "enable_edge", "add_node", "split_node", "merge_nodes", "disable_node", "enable_node"}) {
    breeding.weight(name) = 0.1;
  }
  breeding.weight("add_edge") = 1;
}

void LayeredSettings::describe(Schema& schema) {
  schema.add("layered.search", search, "How shapes are explored; none trains the first seed for the whole time");
  schema.add("layered.seeds", seeds, "The shapes to start from");
  schema.add("layered.population", population, {1, 1000}, "Networks of one age that have children");
  schema.add("layered.brood", brood, {2, 1000}, "Children of one age, the unchanged best parent included");
  schema.add("layered.pruning_brood", pruning_brood, {1, 1000},
             "The same in a descent, the evenly narrowed one included");
  schema.add("layered.candidate_images", candidate_images, {1, 1e12}, "Of training for each candidate");
  schema.add("layered.saturation_epochs", saturation_epochs, {0.01, 1e6},
             "Time beyond this much final training goes to the search");
  schema.add("layered.ancestor_size", ancestor_size, {1, 100},
             "Most times the size limits that a descent starts from; 1 is no descent");
  schema.add("layered.ancestor_epochs", ancestor_epochs, {0.01, 1e6}, "That the time must allow the ancestor");
  schema.add("layered.ancestor_share", ancestor_share, {0.01, 0.6}, "Most of the time that the ancestor trains for");
  schema.add("layered.descent_share", descent_share, {0.01, 0.35}, "Least of the time that its pruning takes");
  schema.add("layered.refining_rate", refining_rate, kFraction, "Factor on Muon's rate for the ancestor's descendants");
  schema.add("layered.epochs", epochs, {0.001, 1e6}, "Of the final training, when there is no time limit");
  schema.add("layered.effort", effort, {0, 1e12},
             "Most training cost, in rough cycles an image; 0 derives it from the time");
  schema.add("layered.leak", leak, kFraction, "Slope of the activation far below zero");
  schema.add("layered.knee", knee, {0, 100}, "Half the width of the activation's bend; 0 is a leaky ReLU");
  schema.add("layered.margin", margin, {0, 100},
             "Standard errors by which a changed child must beat its unchanged parent");
  schema.add("layered.effort_penalty", effort_penalty, kFraction,
             "Fitness is multiplied by training cost to this power");
  schema.add("layered.front_share", front_share, {0, 0.9}, "Share of the time spent on smaller networks for front/");
  schema.add("layered.choose_augmentation", choose_augmentation, "From the data; false uses [layered.augmentation]");
  breeding.describe(schema, "layered.");
  recipe.describe(schema, "layered.");
}

}  // namespace evoconv
