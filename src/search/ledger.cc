#include "search/ledger.h"

#include "engine/job_json.h"

namespace evoconv {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Budget, seconds_left, evaluations_left, free_threads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Flight, number, job, is_evaluation, result)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SearchState, evaluations, failures, last_failure, results, training_flops,
                                   failures_in_a_row, has_candidate)

Flight* Ledger::ask(const Budget& budget) {
  // Even an ask that gets no job can move the strategy on.
  if (on_event) on_event({{"ask", budget}});
  Answer answer = strategy_.ask(budget);
  auto* order = std::get_if<Order>(&answer);
  if (order == nullptr) return nullptr;
  Flight& flight = flights_[order->job.id];
  flight = {asks_++, std::move(order->job), order->is_evaluation};
  return &flight;
}

void Ledger::receive(Result result) {
  const auto found = flights_.find(result.id);
  if (found == flights_.end() || found->second.result) return;
  if (on_event) on_event({{"receive", result}});
  found->second.result = std::move(result);
}

Outcome Ledger::deliver(JobId id) {
  if (on_event) on_event({{"deliver", id}});
  Flight flight = std::move(flights_.at(id));
  flights_.erase(id);
  Result result = std::move(flight.result).value_or(Result{.id = id, .failure = "has no result"});
  const auto images = static_cast<double>(std::max<std::int64_t>(result.end - flight.job.begin, 0));
  Outcome outcome{id, images * static_cast<double>(cost_of(flight.job.network.graph).training_flops), result.failure};
  ++state.results;
  state.evaluations += flight.is_evaluation ? 1 : 0;
  state.training_flops += outcome.training_flops;
  if (result.failure.empty()) {
    state.failures_in_a_row = 0;
  } else {
    count_failure(result.failure);
  }
  outcome.candidate = strategy_.tell(std::move(result));
  state.has_candidate = state.has_candidate || outcome.candidate;
  return outcome;
}

void Ledger::lose(JobId id, const std::string& reason) {
  if (on_event) on_event({{"lose", id}, {"reason", reason}});
  flights_.erase(id);
  strategy_.lose(id);
  count_failure(reason);
}

void Ledger::count_failure(const std::string& reason) {
  ++state.failures;
  ++state.failures_in_a_row;
  state.last_failure = reason;
}

Json Ledger::snapshot() const {
  return {{"strategy", strategy_.save()}, {"flights", flights_}, {"asks", asks_}, {"state", state}};
}

void Ledger::restore(const Json& snapshot) {
  strategy_.restore(snapshot.at("strategy"));
  snapshot.at("flights").get_to(flights_);
  snapshot.at("asks").get_to(asks_);
  snapshot.at("state").get_to(state);
}

std::optional<Outcome> Ledger::replay(const Json& event) {
  if (event.contains("deliver")) return deliver(event["deliver"]);
  if (event.contains("ask")) ask(event["ask"]);
  if (event.contains("receive")) receive(event["receive"]);
  if (event.contains("lose")) lose(event["lose"], event.at("reason"));
  return std::nullopt;
}

}  // namespace evoconv
