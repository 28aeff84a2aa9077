#include "search/ledger.h"

#include "engine/job_json.h"

namespace evoconv {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SearchState, evaluations, failures, lost, last_failure, results, training_flops,
                                   failures_in_a_row, has_candidate)

void fields(auto& archive, MaybeConst<Flight> auto& flight) {
  archive(flight.number, flight.is_evaluation, flight.threads, flight.begin, flight.flops_per_image, flight.job);
}

void fields(auto& archive, MaybeConst<Budget> auto& budget) {
  archive(budget.seconds_left, budget.evaluations_left, budget.free_threads);
}

namespace {

enum class Event : std::uint8_t { ask, receive, deliver, lose };

constexpr std::size_t kJobsInMemory = 256;

}  // namespace

void Ledger::log(const auto&... parts) {
  if (on_event) on_event([&] { return to_bytes(parts...); });
}

std::optional<Job> Ledger::ask(const Budget& budget) {
  // Even an ask that gets no job can move the strategy on.
  log(Event::ask, budget);
  Answer answer = strategy_.ask(budget);
  auto* order = std::get_if<Order>(&answer);
  if (order == nullptr) return std::nullopt;

  Job& job = order->job;
  Flight flight{asks_++, order->is_evaluation, job.threads, job.begin, training_flops(job.network.graph)};
  if (shelf_ && flights_.size() >= kJobsInMemory) {
    const Bytes memo = strategy_.put_aside(job.id);
    if (!is_replaying_) shelf_->put(job.id, memo);
  } else {
    flight.job = encode_job(job);
  }
  enter(job.id, std::move(flight));
  return std::move(job);
}

std::optional<Job> Ledger::job(JobId id) const {
  const Flight& flight = flights_.at(id);
  return flight.job.empty() ? std::nullopt : std::optional(decode_job(flight.job));
}

void Ledger::enter(JobId id, Flight flight) {
  threads_out_ += flight.threads;
  evaluations_out_ += flight.is_evaluation ? 1 : 0;
  flights_[id] = std::move(flight);
}

Flight Ledger::strike(JobId id) {
  Flight flight = std::move(flights_.at(id));
  flights_.erase(id);
  threads_out_ -= flight.threads;
  evaluations_out_ -= flight.is_evaluation ? 1 : 0;
  return flight;
}

void Ledger::receive(Result result) {
  if (!flights_.contains(result.id) || results_.contains(result.id)) return;
  if (on_event) on_event([&] { return to_bytes(Event::receive, encode_result(result)); });
  results_.emplace(result.id, std::move(result));
}

Outcome Ledger::deliver(JobId id) {
  log(Event::deliver, id);
  const Flight flight = strike(id);
  Result result = std::move(results_.at(id));
  results_.erase(id);
  const auto images = static_cast<double>(std::max<std::int64_t>(result.end - flight.begin, 0));
  Outcome outcome{id, images * static_cast<double>(flight.flops_per_image), result.failure};
  ++state.results;
  state.training_flops += outcome.training_flops;
  if (flight.job.empty()) {
    const std::optional<Bytes> memo = shelf_ ? shelf_->get(id) : std::nullopt;
    if (!memo) {
      ++state.lost;
      strategy_.lose(id);
      outcome.failure = "was no longer on the disk";
      return outcome;
    }
    strategy_.take_back(id, *memo);
  }
  state.evaluations += flight.is_evaluation ? 1 : 0;
  if (result.failure.empty()) {
    state.failures_in_a_row = 0;
  } else {
    count_failure(result.failure);
  }
  outcome.candidate = strategy_.tell(std::move(result));
  state.has_candidate = state.has_candidate || outcome.candidate;
  return outcome;
}

void Ledger::lose(JobId id, const std::string& failure) {
  if (!flights_.contains(id) || results_.contains(id)) return;
  log(Event::lose, id, failure);
  strike(id);
  strategy_.lose(id);
  ++state.lost;
  if (!failure.empty()) count_failure(failure);
}

void Ledger::count_failure(const std::string& reason) {
  ++state.failures;
  ++state.failures_in_a_row;
  state.last_failure = reason;
}

void Ledger::tidy() const {
  if (shelf_) shelf_->keep_only([this](JobId id) { return flights_.contains(id); });
}

Json Ledger::snapshot() const {
  std::vector<Bytes> results;
  results.reserve(results_.size());
  for (const auto& [id, result] : results_) results.push_back(encode_result(result));
  Json snapshot;
  snapshot["strategy"] = strategy_.save();
  snapshot["flights"] = Json::binary(to_bytes(asks_, flights_, results));
  snapshot["is_idle"] = flights_.empty();
  snapshot["state"] = state;
  return snapshot;
}

void Ledger::restore(const Json& snapshot) {
  strategy_.restore(snapshot.at("strategy"));
  snapshot.at("state").get_to(state);
  std::map<JobId, Flight> flights;
  std::vector<Bytes> results;
  from_bytes(snapshot.at("flights").get_binary(), asks_, flights, results);
  for (auto& [id, flight] : flights) enter(id, std::move(flight));
  for (const Bytes& bytes : results) {
    Result result = decode_result(bytes);
    results_.emplace(result.id, std::move(result));
  }
}

std::optional<Outcome> Ledger::replay(ByteView event) {
  ByteReader read(event);
  Event kind{};
  read(kind);
  if (kind == Event::ask) {
    Budget budget;
    read(budget);
    is_replaying_ = true;
    ask(budget);
    is_replaying_ = false;
  } else if (kind == Event::receive) {
    Bytes result;
    read(result);
    receive(decode_result(result));
  } else {
    JobId id = 0;
    std::string failure;
    read(id);
    if (kind == Event::deliver) return deliver(id);
    read(failure);
    lose(id, failure);
  }
  return std::nullopt;
}

}  // namespace evoconv
