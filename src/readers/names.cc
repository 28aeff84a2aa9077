#include "readers/names.h"

#include <algorithm>
#include <cctype>

namespace evoconv {

std::optional<Split> split_named(std::string word) {
  std::ranges::transform(word, word.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (word == "train" || word == "training") return Split::train;
  if (word == "val" || word == "valid" || word == "validation") return Split::validation;
  if (word == "test" || word == "testing" || word == "t10k") return Split::test;
  return std::nullopt;
}

bool is_clutter(const Path& path) {
  const std::string name = path.filename().string();
  return name.starts_with('.') || name == "__MACOSX" || name == "Thumbs.db" || name == "desktop.ini";
}

}  // namespace evoconv
