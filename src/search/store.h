#pragma once

#include <memory>

#include "base/bytes.h"
#include "base/files.h"
#include "search/history.h"

namespace SQLite {  // NOLINT(readability-identifier-naming)
class Database;
}

namespace evoconv {

inline constexpr int kStoreFormat = 1;

/// A run's SQLite file. A damaged or newer one is an InputError, and a failed write an Error. Others may read it while
/// one process writes.
class Store {
 public:
  /// What one transaction changes.
  struct Change {
    std::map<std::string, std::string> values{};
    std::vector<std::pair<Record, std::string>> records{};  ///< each with its genome
    std::vector<std::string> events{};
    bool clears_events = false;  ///< before the new ones are added
  };

  /// The file appears whole, with these values, or not at all.
  static void create(const Path& file, const Change& first);

  explicit Store(Path file);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// As CBOR with a checksum: the form of values.
  static std::string pack(const Json& json);
  /// With a checksum: the form of events.
  static std::string seal(std::string bytes);

  void commit(const Change& change);
  void forget_records_after(std::int64_t number);
  /// Gives free pages back to the file system.
  void shrink();

  /// Null if there is none.
  [[nodiscard]] Json value(const std::string& key) const;
  void for_each_event(const std::function<void(ByteView)>& use) const;
  [[nodiscard]] std::vector<Record> history() const;
  /// Empty for a job that gave no candidate.
  [[nodiscard]] std::string genome(JobId id) const;

 private:
  template <class Action>
  decltype(auto) guarded(Action action) const;

  Path file_;
  std::unique_ptr<SQLite::Database> database_;
};

}  // namespace evoconv
