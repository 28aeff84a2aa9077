#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace evoconv {

/// Images in the caller's memory, in C order: NxHxW, NxHxWxC, or plainly NxCxHxW.
struct ImageArray {
  const void* data = nullptr;
  std::vector<std::int64_t> shape{};
  char kind = 'u';    ///< as in NumPy: 'u', 'i' or 'f'
  int item_size = 1;  ///< in bytes
};

struct LabelledArray {
  ImageArray images{};
  std::vector<std::string> labels{};
};

/// An array takes the place of its path.
struct DataPaths {
  std::filesystem::path data{};
  std::filesystem::path validation{};  ///< empty: the data's own split, or one held out
  std::filesystem::path test{};        ///< likewise, or "none"
  std::optional<LabelledArray> arrays{};
  std::optional<LabelledArray> validation_arrays{};
  std::optional<LabelledArray> test_arrays{};
};

}  // namespace evoconv
