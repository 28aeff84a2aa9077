#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/schema.h"
#include "readers/images/preparer.h"

namespace evoconv {

/// How the user wants data read. Empty text leaves the choice to the data.
struct DataSettings {
  std::string size;
  std::string crop;
  bool grey = false;
  std::string labels;
  std::string group_by;
  std::string mirror;

  void describe(Schema& schema);

  /// Both throw InputError if the text is malformed. The size has one channel.
  [[nodiscard]] std::optional<Shape> parsed_size() const;
  [[nodiscard]] std::optional<Crop> parsed_crop() const;
};

struct ReadOptions {
  DataSettings settings{};
  int threads = 1;
  std::optional<Preparer> fixed{};  ///< of a model, or of the data that this is added to

  /// Called on the caller's thread. It may throw to stop the work.
  std::function<void(std::string_view what, std::int64_t done, std::int64_t total)> progress = [](auto...) {};
};

}  // namespace evoconv
