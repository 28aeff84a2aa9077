// What loading files and loading arrays have in common: choosing the input, and putting the data set together.
#pragma once

#include <map>

#include "readers/options.h"

namespace evoconv {

/// What is known of the training images before they are loaded.
struct Survey {
  std::vector<Shape> shapes{};
  RangeSurvey values{};
  bool is_array = false;  ///< someone has chosen the size already
};

/// The options' own, if they fix one. Adds warnings about strong shrinking.
Preparer choose_preparer(const Survey& survey, const ReadOptions& options, std::vector<std::string>& warnings);

/// Makes room for the images. Refuses them, with a size that would do, if they will not fit in memory.
void allocate(Dataset& data, const Preparer& preparer, std::int64_t count);

std::span<std::uint8_t> slot_of(Dataset& data, int index);

/// Numbers class names as they come, and puts them in order at the end. Of names that differ only in how Unicode
/// composes them, the first stands for all.
class ClassNames {
 public:
  /// Refuses more than kMostClasses.
  int label_of(std::string_view name);

  [[nodiscard]] bool contains(std::string_view name) const;

  /// By value if all are numbers, and otherwise by name.
  void finish(Dataset& data) const;

  static constexpr int kMostClasses = 10000;

 private:
  std::map<std::string, int, std::less<>> labels_;
  std::map<std::string, int> by_composed_name_;
};

/// What the images were like before they were prepared.
class Originals {
 public:
  void add(const Shape& shape, Split split);

  /// Test images count only if there are no others.
  [[nodiscard]] bool have_colour() const { return has_others_ ? others_have_colour_ : tests_have_colour_; }

  /// Records the sizes, and keeps one channel if no colour was seen and the input is free to choose.
  void finish(Dataset& data, const ReadOptions& options) const;

 private:
  Shape smallest_{1, kLongestImageSide, kLongestImageSide};
  Shape largest_{1, 0, 0};
  bool has_others_ = false;
  bool others_have_colour_ = false;
  bool tests_have_colour_ = false;
};

}  // namespace evoconv
