#include "evolve/layered/seeds.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "evolve/layered/lowering.h"

namespace evoconv {
namespace {

struct Layer {
  Shape shape;
  LinkType type;
};

/// Layers come in stages, each at half the resolution of the one before.
struct Blueprint {
  int last_side;          ///< stages go on until the maps are no larger
  double separable_from;  ///< as a share of the way from the first stage to the last
  int last_depth;
  double widening;  ///< from the first stage to the last
};

/// Small maps make full convolutions cheap, but give each weight little to do. So the shape that saves weights ends
/// a stage earlier, and goes deeper there.
Blueprint blueprint_of(SeedShape shape) {
  if (shape == SeedShape::separable) return {10, 0, 4, 1.5};
  if (shape == SeedShape::mixed) return {5, 0.4, 2, 3};
  return {5, 2, 2, 4};
}

std::vector<Layer> layers_of(SeedShape shape, Shape maps) {
  constexpr int kFewestStages = 2;
  constexpr double kFirstWidth = 16;
  constexpr double kLeastStageWidening = 1.5;
  const Blueprint blueprint = blueprint_of(shape);
  std::vector<Shape> stages;
  while (std::max(maps.height, maps.width) > blueprint.last_side) stages.push_back(maps = halved(maps));
  while (count_of(stages) < kFewestStages) stages.push_back(maps);

  const int last = count_of(stages) - 1;
  const double widening = std::max(blueprint.widening, std::pow(kLeastStageWidening, last));
  std::vector<Layer> layers;
  for (int stage = 0; stage <= last; ++stage) {
    const double progress = static_cast<double>(stage) / last;
    stages[stage].channels = static_cast<int>(std::lround(kFirstWidth * std::pow(widening, progress)));
    const LinkType type = progress >= blueprint.separable_from ? LinkType::separable : LinkType::convolution;
    layers.insert(layers.end(), stage == last ? blueprint.last_depth : 2, {stages[stage], type});
  }
  if (layers[0].type == LinkType::separable) {
    // An image has too few channels to separate, and a full convolution at its resolution is dear.
    layers[0].type = LinkType::convolution;
    layers[0].shape.channels = layers[0].shape.channels * 5 / 8;
  }
  return layers;
}

Genome chain_of(const std::vector<Layer>& layers, const Shape& image, int classes, Innovations& innovations) {
  // Every seed numbers its ends alike, so that seeds can be crossed.
  constexpr Id kInput = 0;
  constexpr Id kOutput = 1;
  Genome genome{{{kInput, Role::input, 0, image}, {kOutput, Role::output, 1, {classes, 1, 1}}}, {}};
  innovations.next = std::max(innovations.next, kOutput + 1);
  Id last = kInput;
  for (int i = 0; i < count_of(layers); ++i) {
    const Id node = genome.add_node(innovations, Role::hidden, (i + 1.0) / (count_of(layers) + 1), layers[i].shape);
    genome.add_edge(innovations, last, node, {layers[i].type});
    last = node;
  }
  genome.add_edge(innovations, last, kOutput, {});
  return genome;
}

}  // namespace

Genome seed_genome(SeedShape shape, const LayeredSpace& space, const Envelope& envelope, int classes,
                   Innovations& innovations) {
  constexpr int kUsefulWidth = 6;
  const Shape& image = space.input().image;
  for (Shape start = image;; start = halved(start)) {
    Genome genome = chain_of(layers_of(shape, start), image, classes, innovations);
    Genome by_compute = genome;
    space.scale_to_fit(by_compute, {{.macs = envelope.limits.macs, .ram = envelope.limits.ram}, envelope.effort});
    space.scale_to_fit(genome, envelope);
    const auto width = [](const Genome& of) { return of.nodes[2].shape.channels; };
    const bool is_starved = width(by_compute) < kUsefulWidth && std::max(start.height, start.width) > 16;
    const auto graph = space.lower(genome);
    const bool fits = graph && envelope.limits.allow(*graph);
    if ((fits && !is_starved) || start.pixels() == 1) return genome;
  }
}

}  // namespace evoconv
