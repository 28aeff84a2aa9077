#include "readers/arrays/array_source.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "readers/arrays/npy.h"
#include "readers/arrays/pixel_table.h"
#include "readers/assembly.h"

namespace evoconv {
namespace {

/// Never of test images, which must influence nothing, unless there are no others.
Survey survey_sources(const ArraySources& sources) {
  const bool has_others = std::ranges::any_of(sources, [](const auto& source) { return source.split != Split::test; });
  Survey survey{.is_array = true};
  for (const ArraySource& source : sources) {
    if (has_others && source.split == Split::test) continue;
    survey.shapes.push_back(source.shape);
    survey_values(source, survey.values);
  }
  return survey;
}

}  // namespace

std::optional<ArraySource> open_unlabelled(Tree& tree, int file, const DataSettings& settings) {
  if (is_npy(tree.head(file, kNpyHead))) return images_in(open_npy(tree, file), {}, settings);
  return open_pixel_table(tree, file, settings);
}

void survey_values(const ArraySource& source, RangeSurvey& survey) {
  if (source.holds_bytes) return;
  source.read([&](std::string_view /*label*/, const Samples& image) {
    for (const float value : image.values) survey.add(value);
  });
  if (survey.saw_non_finite()) refuse("{} holds NaN or infinite values; replace them", source.name);
}

void check_scale(const ArraySource& source, const Preparer& preparer) {
  RangeSurvey survey;
  survey_values(source, survey);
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
  const Preparer preparer = choose_preparer(options.fixed ? Survey() : survey_sources(sources), options, data.warnings);
  std::int64_t count = 0;
  std::vector<std::int64_t> firsts(sources.size());
  for (const int at : order) firsts[at] = std::exchange(count, count + sources[at].count);
  allocate(data, preparer, count);

  ClassNames names;
  Originals originals;
  int done = 0;
  // In the order found, which is the fast one in an archive.
  for (std::size_t at = 0; at < sources.size(); ++at) {
    const ArraySource& source = sources[at];
    if (options.fixed || source.split == Split::test) check_scale(source, preparer);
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
