#include "search/search.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/json.h"
#include "search/front.h"
#include "support/support.h"

namespace evoconv {
namespace {

/// Hands out numbered jobs, and records what it hears.
class Recorder final : public Strategy {
 public:
  Answer ask(const Budget& budget) override {
    if (budget.evaluations_left <= 0) return Done();
    told_before_ask.push_back(std::ssize(told));
    return Order{{.id = std::ssize(told_before_ask) - 1}};
  }
  std::optional<Candidate> tell(Result result) override {
    told.push_back(result.id);
    return result.failure.empty() ? std::optional(Candidate()) : std::nullopt;
  }
  void lose(JobId id) override { lost.push_back(id); }
  [[nodiscard]] Json save() const override { return {}; }
  void restore(const Json& /*state*/) override {}
  [[nodiscard]] Json summary() const override { return {}; }

  std::vector<std::int64_t> told_before_ask;
  std::vector<JobId> told;
  std::vector<JobId> lost;
};

/// Answers in random order, some jobs twice and some never, on a clock of its own.
class UnreliableWorkers final : public Workers {
 public:
  [[nodiscard]] int threads() const override { return capacity; }

  void submit(Job job) override {
    stops.push_back(job.stop);
    if (!random_.chance(loss)) due_.insert(due_.end(), random_.chance(0.3) ? 2 : 1, job.id);
  }

  std::optional<Result> wait(double /*seconds*/) override {
    now += 1;
    if (due_.empty()) return std::nullopt;
    random_.shuffle(due_);
    const JobId id = due_.back();
    due_.pop_back();
    return Result{.id = id, .failure = failure};
  }

  int capacity = 4;
  double loss = 0;
  double now = 0;
  std::string failure;
  std::vector<std::stop_token> stops;

 private:
  Random random_{1};
  std::vector<JobId> due_;
};

struct SearchLoop : testing::Test {
  SearchState run() {
    Ledger ledger(strategy);
    return run_search(ledger, workers, options, {});
  }

  Recorder strategy;
  UnreliableWorkers workers;
  SearchOptions options{.clock = [this] { return workers.now; }};
};

TEST_F(SearchLoop, EachJobIsToldOrLostExactlyOnce) {
  workers.loss = 0.2;
  options.evaluations = 100;
  options.job_timeout = 10;
  const SearchState state = run();
  EXPECT_EQ(state.evaluations, 100);
  EXPECT_EQ(state.stopped_by, StopReason::evaluations);
  EXPECT_GT(strategy.lost.size(), 10);
  std::set<JobId> heard(strategy.told.begin(), strategy.told.end());
  heard.insert(strategy.lost.begin(), strategy.lost.end());
  EXPECT_EQ(heard.size(), strategy.told.size() + strategy.lost.size());
  EXPECT_EQ(heard.size(), strategy.told_before_ask.size());
}

TEST_F(SearchLoop, AnOrderedAskSeesExactlyTheResultsAWindowBack) {
  options.evaluations = 50;
  options.window = 6;
  run();
  EXPECT_TRUE(std::ranges::is_sorted(strategy.told));
  ASSERT_EQ(strategy.told_before_ask.size(), 50);
  for (int ask = 0; ask < 50; ++ask) EXPECT_EQ(strategy.told_before_ask[ask], std::max(0, ask - 6 + 1));
}

TEST_F(SearchLoop, StopsItsJobsWhenTheTimeIsUp) {
  options.seconds = 30;
  EXPECT_EQ(run().stopped_by, StopReason::time);
  EXPECT_TRUE(workers.stops.back().stop_requested());
  EXPECT_LT(workers.now, 45);
}

TEST_F(SearchLoop, GetsOneNetworkEvenWithNoTime) {
  options.seconds = 0;
  run();
  EXPECT_EQ(strategy.told.size(), 1);
}

TEST_F(SearchLoop, EndsOnAnInterrupt) {
  options.interrupted = [this] { return workers.now > 5; };
  EXPECT_EQ(run().stopped_by, StopReason::interrupt);
}

TEST_F(SearchLoop, GivesUpIfEveryJobFails) {
  workers.failure = "diverged";
  const SearchState state = run();
  EXPECT_EQ(state.last_failure, "diverged");
  EXPECT_LT(state.failures, 30);
}

TEST_F(SearchLoop, GivesUpIfNoJobComesBackAnyMore) {
  options.job_timeout = 10;
  options.interrupted = [this] {
    workers.loss = workers.now > 5 ? 1 : 0;
    return false;
  };
  EXPECT_EQ(run().stopped_by, StopReason::failures);
  EXPECT_FALSE(strategy.told.empty());
}

TEST(Front, KeepsTheFittestAtEachSize) {
  Front front;
  for (const auto& [side, fitness] : {std::pair(20, 5.0), {40, 6.0}, {10, 7.0}, {80, 1.0}, {30, 4.0}, {15, 4.5}}) {
    const Shape image{1, side, 1};
    Candidate candidate{.id = side, .fitness = fitness};
    candidate.model.network.graph = {
        plain_input(image), {{0, Role::input, image}, {1, Role::output}}, {{0, 1, bridge(image, {})}}};
    front.add(candidate);
  }
  std::vector<std::int64_t> sizes;
  for (const Front::Entry& entry : front.entries()) sizes.push_back(entry.cost.weights);
  EXPECT_THAT(sizes, ElementsAre(10, 15, 30, 80));
}

}  // namespace
}  // namespace evoconv
