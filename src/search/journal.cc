#include "search/journal.h"

#include "base/stopwatch.h"

namespace evoconv {

double Journal::recover(Store& store, Ledger& ledger, Front& front, bool with_events) {
  const Json snapshot = store.value("snapshot");
  if (snapshot.is_null()) return 0;
  ledger.restore(snapshot.at("ledger"));
  front.restore(snapshot.at("front"));
  if (with_events) {
    store.for_each_event([&](ByteView event) {
      if (const std::optional<Outcome> outcome = ledger.replay(event)) front.on_outcome(*outcome, ledger.state);
    });
  }
  store.forget_records_after(ledger.state.results);
  return store.value("progress").at("seconds");
}

Journal::Journal(Store& store, Ledger& ledger, const Front& front) : store_(store), ledger_(ledger), front_(front) {
  ledger.on_event = [this](const std::function<Bytes()>& encode) {
    if (is_snapshot_due()) return;
    const Stopwatch clock;
    event_bytes_ += change_.events.emplace_back(Store::seal(std::string(text_of(encode())))).size();
    seconds_ += clock.seconds();
  };
}

void Journal::on_outcome(const Outcome& outcome, const SearchState& state) {
  if (is_closed_) return;
  const Stopwatch clock;
  change_.records.emplace_back(record_of(outcome, state), outcome.candidate ? outcome.candidate->model.genome : "");
  seconds_ += clock.seconds();
}

/// Once it is, events are not kept, since the snapshot will replace them. A crash before it goes back to the last one
/// kept.
bool Journal::is_snapshot_due() const {
  constexpr std::size_t kLeastEventBytes = 16 << 20;
  constexpr std::size_t kEventsToSnapshot = 2;
  return event_bytes_ > std::max(kLeastEventBytes, kEventsToSnapshot * snapshot_bytes_);
}

void Journal::on_tick(const SearchState& state) {
  // Results that come faster than the disk can take them one by one are stored a few at a time.
  constexpr double kRestForEachSecond = 100;
  constexpr double kRestForEachSnapshotSecond = 30;
  constexpr double kLongestRest = 1;
  constexpr double kLongestSilence = 5;
  if (is_closed_) return;
  if (is_snapshot_due() && state.seconds >= last_snapshot_ + kRestForEachSnapshotSecond * snapshot_seconds_)
    return take_snapshot(state);
  const bool is_silent = change_.events.empty() && change_.records.empty();
  const double rest = is_silent ? kLongestSilence : std::min(kRestForEachSecond * commit_seconds_, kLongestRest);
  if (state.seconds >= last_commit_ + rest) commit(state);
}

void Journal::take_snapshot(const SearchState& state) {
  const Stopwatch clock;
  Json snapshot;
  snapshot["ledger"] = ledger_.snapshot();
  snapshot["front"] = front_.save();
  put("snapshot", snapshot);
  snapshot_bytes_ = change_.values["snapshot"].size();
  event_bytes_ = 0;
  change_.events.clear();
  change_.clears_events = true;
  seconds_ += clock.seconds();
  commit(state);
  ledger_.tidy();
  last_snapshot_ = state.seconds;
  snapshot_seconds_ = clock.seconds();
}

void Journal::close(const SearchState& state) {
  if (std::exchange(is_closed_, true)) return;
  ledger_.on_event = nullptr;
  take_snapshot(state);
  store_.shrink();
}

void Journal::commit(const SearchState& state) {
  const Stopwatch clock;
  put("progress", {{"seconds", state.seconds}, {"evaluations", state.evaluations}, {"stopped_by", state.stopped_by}});
  store_.commit(change_);
  change_ = {};
  last_commit_ = state.seconds;
  seconds_ += commit_seconds_ = clock.seconds();
}

}  // namespace evoconv
