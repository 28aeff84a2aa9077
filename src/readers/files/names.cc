#include "readers/files/names.h"

#include <algorithm>

#include "base/text.h"

namespace evoconv {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace

std::optional<Split> split_named(std::string_view word) {
  const std::string lower = lower_case(word);
  if (is_one_of(lower, {"train", "training"})) return Split::train;
  if (is_one_of(lower, {"val", "valid", "validation"})) return Split::validation;
  if (is_one_of(lower, {"test", "testing", "t10k"})) return Split::test;
  return std::nullopt;
}

std::optional<Split> split_in(std::string_view path) {
  std::optional<Split> found;
  for (std::string word : words_in(path)) {
    word.erase(word.find_last_not_of("0123456789") + 1);
    for (const std::string_view affix : {"", "x", "y", "labels", "images", "set", "data"}) {
      std::optional<Split> split;
      if (word.starts_with(affix)) split = split_named(word.substr(affix.size()));
      if (!split && word.ends_with(affix)) split = split_named(word.substr(0, word.size() - affix.size()));
      if (split) found = split;
    }
  }
  return found;
}

std::vector<std::string> words_in(std::string_view name) {
  std::vector<std::string> words;
  for (const std::string_view word : split_text(name, " /\\-_.:()")) words.push_back(lower_case(word));
  return words;
}

bool names_labels(std::string_view name) {
  return std::ranges::any_of(words_in(name), [](const std::string& word) {
    return is_one_of(word, {"label", "labels", "class", "classes", "classid", "classname", "category", "target",
                            "targets", "y", "ytrain", "ytest", "yval", "trainy", "testy", "valy"});
  });
}

bool names_row_numbers(std::string_view name) {
  return is_one_of(lower_case(name),
                   {"", "id", "index", "idx", "row", "no", "no.", "#", "unnamed: 0", "imageid", "image_id"});
}

bool is_clutter(std::string_view name) {
  return name.starts_with('.') || name.starts_with("~$") ||
         is_one_of(name, {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "@eaDir", "$RECYCLE.BIN",
                          "System Volume Information", "lost+found"});
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string extension_of(std::string_view path) {
  std::string name = lower_case(file_name(path));
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  const std::size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(dot + 1);
}

bool has_image_extension(std::string_view path) {
  return is_one_of(extension_of(path), {"jpg", "jpeg", "png", "tif", "tiff", "webp", "gif", "bmp", "jfif", "heic",
                                        "heif", "avif", "jxl", "jp2", "ppm", "pgm", "dcm"});
}

}  // namespace evoconv
