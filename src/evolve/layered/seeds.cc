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

/// Stages of two or three layers, each stage at half the resolution of the one before, down to about 4x4.
std::vector<Layer> layers_of(SeedShape shape, Shape maps) {
  constexpr int kSmallestStages = 2;
  constexpr double kFirstWidth = 8;
  std::vector<Shape> stages;
  while (std::max(maps.height, maps.width) > 5) stages.push_back(maps = halved(maps));
  while (count_of(stages) < kSmallestStages) stages.push_back(maps);

  std::vector<Layer> layers;
  const double spread = shape == SeedShape::plain ? std::max(4.0, std::pow(1.7, count_of(stages) - 1)) : 3;
  for (int stage = 0; stage < count_of(stages); ++stage) {
    const double progress = static_cast<double>(stage) / (count_of(stages) - 1);
    stages[stage].channels = static_cast<int>(std::lround(kFirstWidth * std::pow(spread, progress)));
    const bool is_separable = shape == SeedShape::separable || (shape == SeedShape::mixed && progress > 0.4);
    const int depth = is_separable && stage == count_of(stages) - 2 ? 3 : 2;
    for (int i = 0; i < depth; ++i) {
      layers.push_back({stages[stage], is_separable && !layers.empty() ? LinkType::separable : LinkType::convolution});
    }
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
    space.scale_to_fit(by_compute, {{.macs = envelope.limits.macs}, envelope.effort});
    space.scale_to_fit(genome, envelope);
    const auto width = [](const Genome& of) { return of.nodes[2].shape.channels; };
    const bool is_starved = width(by_compute) < kUsefulWidth && std::max(start.height, start.width) > 16;
    const auto graph = space.lower(genome);
    const bool fits = graph && envelope.limits.allow(cost_of(*graph));
    if ((fits && !is_starved) || start.pixels() == 1) return genome;
  }
}

}  // namespace evoconv
