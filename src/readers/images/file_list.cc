#include "readers/images/file_list.h"

#include <algorithm>
#include <regex>
#include <set>

#include "base/arithmetic.h"
#include "base/text.h"
#include "data/hash.h"
#include "readers/assembly.h"
#include "readers/files/for_each_file.h"
#include "readers/files/names.h"

namespace evoconv {
namespace {

std::vector<int> files_of(std::span<const LabelledFile> list) {
  std::vector<int> files(list.size());
  std::ranges::transform(list, files.begin(), &LabelledFile::file);
  return files;
}

/// Of a sample, and never of test images, which must influence nothing.
Survey survey_files(Tree& tree, const FileList& list, const ReadOptions& options) {
  constexpr std::size_t kSample = 200;
  std::vector<int> files;
  for (const LabelledFile& file : list.files) {
    if (file.split != Split::test) files.push_back(file.file);
  }
  if (files.empty()) files = files_of(list.files);
  std::vector<int> sample(std::min(kSample, files.size()));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = files[i * files.size() / sample.size()];

  Survey survey;
  const auto look = [&](int /*place*/, std::string_view bytes) {
    const std::unique_ptr<Decoder> decoder = open_image(bytes);
    survey.shapes.push_back(decoder->shape());
    if (decoder->is_deep()) decoder->decode({.survey = &survey.values});
  };
  // On one thread, so that the survey's sample is always the same.
  for_each_file(tree, sample, 1, look, [&](int done) { options.progress("Sizing", done, count_of(sample)); });
  if (survey.shapes.empty()) survey.shapes.emplace_back();
  return survey;
}

void group_by_pattern(const Tree& tree, std::vector<LabelledFile>& files, const std::string& pattern, bool must_match) {
  try {
    const std::regex regex(pattern);
    for (LabelledFile& file : files) {
      const std::string& path = tree.paths()[file.file];
      const std::string name(file_name(path));
      std::smatch match;
      if (!std::regex_search(name, match, regex) && !std::regex_search(path, match, regex)) {
        if (!must_match || file.split != Split::train) continue;
        refuse("--group-by '{}' is not folder or a column, and as a regex it does not match {}", pattern,
               tree.name(file.file));
      }
      file.group = "/" + match[match.size() > 1 ? 1 : 0].str();
    }
  } catch (const std::regex_error& error) {
    refuse("--group-by '{}' is not folder, a column or a valid regex ({})", pattern, error.what());
  }
}

struct Decoded {
  std::vector<std::string> problems;
  Originals originals{};
};

Decoded decode_files(Tree& tree, const FileList& list, const Preparer& preparer, Dataset& data,
                     const ReadOptions& options) {
  allocate(data, preparer, std::ssize(list.files));
  std::vector<Shape> shapes(list.files.size());
  const auto decode = [&](int place, std::string_view bytes) {
    const Preparer::Original original = preparer.prepare(bytes, slot_of(data, place));
    data.fingerprints[place] = original.fingerprint;
    shapes[place] = original.shape;
  };
  Decoded decoded{for_each_file(tree, files_of(list.files), options.threads, decode,
                                [&](int done) { options.progress("Loading", done, count_of(list.files)); })};
  for (int place = 0; place < count_of(shapes); ++place) {
    if (decoded.problems[place].empty()) decoded.originals.add(shapes[place], list.files[place].split);
  }
  return decoded;
}

/// Closes the gaps that skipped files leave, and describes the rest.
void gather(const Tree& tree, const FileList& list, const Decoded& decoded, Dataset& data, bool has_groups) {
  const std::string root = tree.root().string();
  ClassNames names;
  int kept = 0;
  for (int place = 0; place < count_of(list.files); ++place) {
    const LabelledFile& file = list.files[place];
    if (!decoded.problems[place].empty()) {
      data.skipped.push_back({tree.name(file.file), decoded.problems[place]});
      continue;
    }
    if (kept < place) std::ranges::copy(slot_of(data, place), slot_of(data, kept).begin());
    data.fingerprints[kept] = data.fingerprints[place];
    data.images.labels[kept] = naming(root, [&] { return names.label_of(file.label); });
    data.sources.push_back({tree.name(file.file)});
    if (has_groups) data.groups.push_back(file.group.empty() ? data.fingerprints[kept][0] : hash_bytes(file.group));
    data[file.split].push_back(kept++);
  }
  data.images.labels.resize(kept);
  data.images.pixels.resize(kept * data.images.shape.size());
  data.fingerprints.resize(kept);
  names.finish(data);
  std::set<std::string_view> lost;
  for (const LabelledFile& file : list.files) {
    if (!names.contains(file.label)) lost.insert(file.label);
  }
  for (const std::string_view name : lost)
    data.warnings.push_back(fmt::format("class '{}' is left out, since none of its files can be used", name));
}

}  // namespace

std::vector<int> find_images(Tree& tree) {
  std::vector<int> images;
  for (int file = 0; file < tree.count(); ++file) {
    if (has_image_extension(tree.paths()[file]) || is_image(tree.head(file, kImageHead))) images.push_back(file);
  }
  std::ranges::sort(images, natural_less, [&](int file) -> const std::string& { return tree.paths()[file]; });
  return images;
}

Dataset load_files(Tree& tree, FileList list, const ReadOptions& options) {
  const std::string& group_by = options.settings.group_by;
  if (!group_by.empty() && std::ranges::all_of(list.files, &std::string::empty, &LabelledFile::group)) {
    group_by_pattern(tree, list.files, group_by, !options.fixed);
  }
  Dataset data;
  data.skipped = std::move(list.skipped);
  data.warnings = std::move(list.warnings);
  Preparer preparer =
      choose_preparer(options.fixed ? Survey() : survey_files(tree, list, options), options, data.warnings);
  Decoded decoded = decode_files(tree, list, preparer, data, options);
  if (decoded.originals.have_colour() && preparer.shape.channels == 1 && !options.fixed && !options.settings.grey) {
    preparer.shape.channels = 3;  // the sample missed it
    data.images = {};
    decoded = decode_files(tree, list, preparer, data, options);
  }
  gather(tree, list, decoded, data, !group_by.empty());
  const int all = data.images.count() + count_of(data.skipped);
  if (count_of(data.skipped) > kMostSkipped * all) {
    constexpr int kShown = 3;
    std::vector<std::string> shown;
    for (const SkippedFile& file : std::span(data.skipped).first(std::min(kShown, count_of(data.skipped)))) {
      shown.push_back(fmt::format("{}: {}", file.path, file.reason));
    }
    refuse("{} of the {} files in {} cannot be used, such as {}", data.skipped.size(), all, tree.root().string(),
           fmt::join(shown, "; "));
  }
  decoded.originals.finish(data, options);
  return data;
}

}  // namespace evoconv
