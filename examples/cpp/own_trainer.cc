// Searches with a trainer of one's own, and classifies with the result. Usage: own_trainer FOLDER_OF_CLASS_FOLDERS
#include <evoconv/classifier.h>

#include <iostream>

namespace {

/// No backpropagation: each filter from the image to a class becomes that class's mean image. On grey images, EXACT's
/// first network is then a template matcher.
void learn_templates(evoconv::TrainingJob& job) {
  const nlohmann::json& nodes = job.graph.at("nodes");
  const std::size_t size = job.pixels.size() / job.labels.size();
  int label = 0;
  for (const nlohmann::json& edge : job.graph.at("edges")) {
    if (nodes.at(edge.at("from").get<std::size_t>()).at("role") != "input" ||
        nodes.at(edge.at("to").get<std::size_t>()).at("role") != "output")
      continue;
    std::vector<float>& filter = job.weights.at("filter." + edge.at("weights").dump());
    filter.assign(size, 0);
    for (const int image : job.training_images) {
      if (job.labels[image] != label) continue;
      for (std::size_t i = 0; i < size; ++i) filter[i] += static_cast<float>(job.pixels[image * size + i]) / 1e5F;
    }
    ++label;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const nlohmann::json result =
      evoconv::search({.data = {argv[1]},
                       .options = {.assignments = {"strategy=exact", "evaluations=1", "data.grey=true"}},
                       .trainer = learn_templates});
  std::cout << result.at("test_accuracy") << " on the test images\n";

  const evoconv::Classifier classifier(result.at("model").get<std::string>());
  classifier.predict({argv[1]}, [](const evoconv::Predictions& batch) {
    std::cout << batch.paths[0] << " is " << batch.classes[0] << " with probability " << batch.probabilities[0] << '\n';
  });
  classifier.export_to("model.c");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
