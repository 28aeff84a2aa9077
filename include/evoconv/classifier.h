#pragma once

#include <memory>
#include <string_view>

#include "evoconv/evoconv.h"

namespace evoconv {

/// A trained model. It never changes, so copies are cheap and any threads may use it at once.
class Classifier {
 public:
  /// From a model file or a run.
  explicit Classifier(const std::filesystem::path& path);

  /// Those of a model file.
  static Classifier from_bytes(std::string_view bytes);
  [[nodiscard]] std::string bytes() const;

  [[nodiscard]] const std::vector<std::string>& classes() const;

  /// The fields of `inspect`.
  [[nodiscard]] nlohmann::json describe() const;

  /// A row of probabilities for each image. Images are prepared as in training.
  [[nodiscard]] std::vector<float> predict(const ImageArray& images, const Options& options = {},
                                           const Observer& observer = {}) const;

  /// Of images, folders, archives, .npy files and tables of pixel rows, batch by batch. Unreadable files are noted and
  /// passed over, and are an error if they are many.
  void predict(const std::vector<std::filesystem::path>& paths, const std::function<void(const Predictions&)>& use,
               const Options& options = {}, const Observer& observer = {}) const;

  /// By the extension: .onnx, .c (with a header and an example), .safetensors, .dot or .svg. Returns "files" and
  /// "int8".
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  nlohmann::json export_to(const std::filesystem::path& file, const Options& options = {}) const;

 private:
  struct Content;
  explicit Classifier(std::shared_ptr<const Content> content) : content_(std::move(content)) {}

  std::shared_ptr<const Content> content_;
};

}  // namespace evoconv
