// Writes seeded random models of every kind of network into a folder, for the export tests.
#include "export/int8.h"
#include "support/support.h"

int main(int argc, char** argv) try {
  using namespace evoconv;
  if (argc != 2) return 2;
  for (int seed = 0; seed < 24; ++seed) {
    Random random(seed);
    const auto [strategy, draw] =
        std::array{std::pair("exact", &random_map_graph), std::pair("layered", &random_layer_graph),
                   std::pair("convneat", &random_path_graph)}
            .at(seed % 3);
    const Graph graph = draw(random);
    Model model{{graph, WeightLayout(graph).unflatten(random_weights(graph, random))},
                {"=A1", R"(*/ "b\" ??/)", "猫 @name@"},
                strategy,
                ""};
    Dataset data;
    data.images = noise_images(graph.input.image, 500, 3, random);
    data[Split::train] = data.all_images();
    model.ranges = calibrate(model.network, data, 1);
    save_model(model, Path(argv[1]) / (std::to_string(seed) + ".safetensors"));
  }
  return 0;
} catch (const std::exception& error) {
  (void)std::fputs(error.what(), stderr);
  return 1;
}
