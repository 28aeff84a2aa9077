#include "readers/arrays/array_source.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "readers/arrays/npy.h"
#include "readers/arrays/pixel_table.h"
#include "readers/assembly.h"

namespace evoconv {
namespace {

void survey_values(const ArraySource& source, RangeSurvey& survey, const ReadOptions& options) {
  if (source.holds_bytes) return;
  source.read([&](std::string_view /*label*/, const Samples& image) {
    survey.add(image.values);
    options.progress("Measuring", 0, 0);
  });
  if (survey.saw_non_finite()) refuse("{} holds NaN or infinite values; replace them", source.name);
}

/// Test images must influence nothing, unless there are no others.
ArraySources guiding(ArraySources sources) {
  const auto is_test = [](const ArraySource& source) { return source.split == Split::test; };
  if (!std::ranges::all_of(sources, is_test)) std::erase_if(sources, is_test);
  return sources;
}

}  // namespace

std::optional<ArraySource> open_unlabelled(Tree& tree, int file, const DataSettings& settings) {
  if (is_npy(tree.head(file, kNpyHead))) return images_in(open_npy(tree, file), {}, settings);
  return open_pixel_table(tree, file, settings);
}

void check_scale(const ArraySource& source, const Preparer& preparer, const ReadOptions& options) {
  RangeSurvey survey;
  survey_values(source, survey, options);
  naming(source.name, [&] { survey.check(preparer.preprocessing.range.value_or(kByteRange)); });
}

Dataset load_arrays(const ArraySources& sources, const ReadOptions& options) {
  if (!options.settings.group_by.empty() && !options.fixed) {
    refuse("--group-by needs image files, and the images in {} have no names; give --validation and --test instead",
           sources[0].name);
  }
  std::vector<int> order(sources.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](int one, int other) {
    return sources[one].split != sources[other].split ? sources[one].split < sources[other].split
                                                      : natural_less(sources[one].name, sources[other].name);
  });
  Dataset data;
  Survey survey{.is_array = true};
  for (const ArraySource& source : guiding(sources)) survey.shapes.push_back(source.shape);
  Preparer preparer = choose_preparer(survey, options, data.warnings);
  std::int64_t count = 0;
  std::vector<std::int64_t> firsts(sources.size());
  for (const int at : order) firsts[at] = std::exchange(count, count + sources[at].count);
  allocate(data, preparer, count);  // first, since the values take long to read
  if (!options.fixed) {
    for (const ArraySource& source : guiding(sources)) survey_values(source, survey.values, options);
    if (!survey.values.is_empty()) data.preprocessing.range = preparer.preprocessing.range = survey.values.choose();
    if (preparer.shape.channels == 4)
      data.warnings.emplace_back("all four channels are taken as data; if the last is alpha, pass the first three");
  }

  ClassNames names;
  Originals originals;
  int done = 0;
  // In the order found, which is the fast one in an archive.
  for (std::size_t at = 0; at < sources.size(); ++at) {
    const ArraySource& source = sources[at];
    if (options.fixed || source.split == Split::test) check_scale(source, preparer, options);
    auto index = static_cast<int>(firsts[at]);
    source.read([&](std::string_view label, const Samples& image) {
      if (index == firsts[at] + source.count) refuse("changed while it was read");
      const Preparer::Original original = preparer.prepare(image, slot_of(data, index));
      originals.add(original.shape, source.split);
      data.fingerprints[index] = original.fingerprint;
      data.images.labels[index++] = names.label_of(label);
      options.progress("Loading", ++done, count);
    });
  }
  for (const int at : order) {
    data.sources.push_back({sources[at].name, sources[at].count});
    for (int i = 0; i < sources[at].count; ++i) data[sources[at].split].push_back(static_cast<int>(firsts[at]) + i);
  }
  names.finish(data);
  originals.finish(data, options);
  return data;
}

}  // namespace evoconv
