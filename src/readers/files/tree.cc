#include "readers/files/tree.h"

#include <algorithm>
#include <numeric>

#include "readers/files/names.h"

namespace evoconv {
namespace {

namespace fs = std::filesystem;

bool is_within(const Path& inner, const Path& outer) { return std::ranges::mismatch(outer, inner).in1 == outer.end(); }

class Folder final : public Tree {
 public:
  explicit Folder(const Path& root) : Tree(root) {}

  void list(bool is_deep) {
    const Path start = root().empty() ? "." : root();
    above_ = {fs::canonical(start)};
    list(start, "", is_deep);
  }

  [[nodiscard]] std::int64_t size(int file) const override {
    std::error_code error;
    const auto bytes = fs::file_size(name(file), error);
    return error ? 0 : static_cast<std::int64_t>(bytes);
  }

  std::unique_ptr<ByteStream> open(int file) override { return open_file(name(file)); }

  std::optional<int> reach(const std::string& path) override {
    std::error_code error;
    return fs::is_regular_file(root() / path, error) ? std::optional(add(path)) : std::nullopt;
  }

 private:
  void list(const Path& folder, const std::string& prefix, bool is_deep) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const std::string name = entry.path().filename().string();
      if (is_clutter(name)) continue;
      std::error_code error;
      if (!entry.is_directory(error)) {
        // A broken link is kept, so that it is reported if it was meant to be an image.
        if (entry.is_regular_file(error) || !entry.exists(error)) add(prefix + name);
      } else if (const Path real = is_deep ? fs::canonical(entry.path()) : Path(); is_deep && !is_alias(entry, real)) {
        above_.push_back(real);
        list(entry.path(), prefix + name + '/', true);
        above_.pop_back();
      }
    }
  }

  /// A link back up is a cycle, and one into the tree is a second name, unless it puts a class into a split.
  [[nodiscard]] bool is_alias(const fs::directory_entry& entry, const Path& real) const {
    if (!entry.is_symlink()) return false;
    if (std::ranges::any_of(above_, [&](const Path& above) { return is_within(above, real); })) return true;
    const bool is_in_split = split_named(above_.back().filename().string()).has_value();
    return is_within(real, is_in_split ? above_.back() : above_.front());
  }

  std::vector<Path> above_;
};

}  // namespace

std::vector<int> Tree::all_files() const {
  std::vector<int> files(count());
  std::iota(files.begin(), files.end(), 0);
  return files;
}

std::string Tree::read(int file) {
  const std::int64_t bytes = size(file);
  if (bytes > kMostFileBytes) refuse("is over the limit of {} MiB for one file", kMostFileBytes >> 20);
  const std::unique_ptr<ByteStream> stream = open(file);
  // The spare byte reads on to the end, where an archive checks its checksum.
  std::string content(bytes + 1, '\0');
  content.resize(stream->read(content));
  return content;
}

std::string Tree::head(int file, std::size_t bytes) {
  try {
    return unzipped(open(file))->take(bytes);
  } catch (const InputError&) {
    return {};
  }
}

std::shared_ptr<Tree> open_folder(const Path& folder, bool is_deep) {
  auto tree = std::make_shared<Folder>(folder);
  tree->list(is_deep);
  return tree;
}

std::shared_ptr<Tree> open_files(const std::vector<Path>& files) {
  auto tree = std::make_shared<Folder>(Path());
  for (const Path& file : files) {
    if (!tree->reach(file.string())) refuse("cannot read {}: there is no such file or folder", file.string());
  }
  return tree;
}

bool is_archive(std::string_view head) {
  using namespace std::string_view_literals;
  constexpr std::array kMagics{"PK\x03\x04"sv, "PK\x05\x06"sv, "\xFD\x37zXZ"sv, "BZh"sv, "\x28\xB5\x2F\xFD"sv};
  return (head.size() >= kArchiveHead && head.substr(257, 5) == "ustar") ||
         std::ranges::any_of(kMagics, [&](std::string_view magic) { return head.starts_with(magic); });
}

}  // namespace evoconv
