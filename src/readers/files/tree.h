#pragma once

#include <optional>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "readers/files/stream.h"

namespace evoconv {

/// The largest image or table of labels, in bytes.
inline constexpr std::int64_t kMostFileBytes = std::int64_t{512} << 20;

/// The files of a folder or an archive, without the clutter that systems leave there. Readers see no difference.
class Tree {
 public:
  virtual ~Tree() = default;

  /// Relative to the root, with slashes.
  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }
  [[nodiscard]] int count() const { return static_cast<int>(paths_.size()); }

  [[nodiscard]] std::vector<int> all_files() const;

  /// As the user would find it.
  [[nodiscard]] std::string name(int file) const { return (root_ / paths_[file]).string(); }
  [[nodiscard]] const Path& root() const { return root_; }

  [[nodiscard]] virtual std::int64_t size(int file) const = 0;
  virtual std::unique_ptr<ByteStream> open(int file) = 0;

  /// If so, only one thread may open files, and doing that in their order is by far the fastest.
  [[nodiscard]] virtual bool is_sequential() const { return false; }

  /// Adds a file that a path leads to from the root, if the tree may be left and there is one.
  virtual std::optional<int> reach(const std::string& /*path*/) { return std::nullopt; }

  /// The whole file, if it is within kMostFileBytes.
  std::string read(int file);

  /// The first bytes, gunzipped; nothing if they cannot be read.
  std::string head(int file, std::size_t bytes);

 protected:
  explicit Tree(Path root) : root_(std::move(root)) {}

  int add(std::string path) {
    paths_.push_back(std::move(path));
    return count() - 1;
  }

 private:
  Path root_;
  std::vector<std::string> paths_;
};

/// Follows links, but not those that would show a folder twice. Without `is_deep`, subfolders are left out.
std::shared_ptr<Tree> open_folder(const Path& folder, bool is_deep = true);

/// Just these files, which are named as given.
std::shared_ptr<Tree> open_files(const std::vector<Path>& files);

/// Whether a file that starts so, once gunzipped, is a zip or a tar archive.
bool is_archive(std::string_view head);
inline constexpr std::size_t kArchiveHead = 262;

/// Nothing is written to disk, and links lead only to other entries. `size` is the archive's, in bytes.
std::shared_ptr<Tree> open_archive(const Path& name, Opener open, std::int64_t size);

/// Runs `action`, and puts the file's name before the text of any InputError.
template <class Action>
decltype(auto) naming(const std::string& file, Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    refuse("{} {}", file, error.what());
  }
}

}  // namespace evoconv
