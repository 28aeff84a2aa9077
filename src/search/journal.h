#pragma once

#include "search/front.h"
#include "search/store.h"

namespace evoconv {

/// Keeps a search in its store, so that it can go on after any stop: each event as it happens, and now and then a
/// snapshot in their place.
class Journal final : public Listener {
 public:
  /// Brings a new ledger and front to where the store left off, and returns the seconds that the run has had. Events
  /// are replayed only `with_events`, since another version's strategies may answer them differently.
  static double recover(Store& store, Ledger& ledger, Front& front, bool with_events);

  /// All three must outlive the journal, and the front must hear each outcome first.
  Journal(Store& store, Ledger& ledger, const Front& front);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal() override { ledger_.on_event = nullptr; }

  void on_outcome(const Outcome& outcome, const SearchState& state) override;
  void on_tick(const SearchState& state) override;
  void on_interrupt(const SearchState& state) override { close(state); }

  /// Stores a value with the next commit.
  void put(const std::string& key, const Json& value) { change_.values[key] = Store::pack(value); }

  void take_snapshot(const SearchState& state);

  /// Takes a last snapshot, unless it is closed already, and hears nothing more.
  void close(const SearchState& state);

  /// All the time that it has taken, waiting for the disk included.
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  [[nodiscard]] bool is_snapshot_due() const;
  void commit(const SearchState& state);

  Store& store_;
  Ledger& ledger_;
  const Front& front_;
  Store::Change change_;
  std::size_t event_bytes_ = 0;  ///< since the last snapshot
  std::size_t snapshot_bytes_ = 0;
  double last_commit_ = 0;
  double commit_seconds_ = 0;
  double last_snapshot_ = 0;
  double snapshot_seconds_ = 0;
  double seconds_ = 0;
  bool is_closed_ = false;
};

}  // namespace evoconv
