// An EXACT search with more jobs out than the ledger keeps in memory.
#include "search/ledger.h"

#include "evolve/exact/exact.h"
#include "evolve/state_json.h"
#include "support/support.h"

namespace evoconv {
namespace {

struct Crowded : testing::Test {
  static std::unique_ptr<Strategy> search() {
    Task task = task_for(bars(40));
    task.limits.weights = 1500;
    return exact_search({.population = 6}, task);
  }

  void send(int count) {
    for (int i = 0; i < count; ++i) out.push_back(ledger.ask({}).value_or(Job()));
  }

  /// Of a random job, and later ones tend to be fitter.
  Result answer() {
    std::swap(out[random.below(std::ssize(out))], out.back());
    const Job job = std::move(out.back());
    out.pop_back();
    const double loss = 1e4 - static_cast<double>(job.id) + 100 * random.normal();
    return {.id = job.id, .weights = job.network.weights, .end = job.end, .validation = Score{loss, {8}, {4}}};
  }

  Outcome take(Result result) {
    const JobId id = result.id;
    ledger.receive(std::move(result));
    return ledger.deliver(id);
  }

  TemporaryFolder folder;
  Random random{1};
  std::unique_ptr<Strategy> strategy = search();
  Ledger ledger{*strategy, Shelf(folder / "jobs")};
  std::vector<Job> out;
};

TEST_F(Crowded, ASnapshotAndItsEventsGiveTheStateAgain) {
  send(400);
  const Json snapshot = ledger.snapshot();
  std::vector<Bytes> events;
  ledger.on_event = [&](const std::function<Bytes()>& encode) { events.push_back(encode()); };
  for (int i = 0; i < 300; ++i) {
    if (i % 5 == 0) {
      ledger.lose(answer().id);
    } else {
      EXPECT_TRUE(take(answer()).candidate);
    }
    send(1);
  }

  const auto second = search();
  Ledger restored(*second, Shelf(folder / "jobs"));
  restored.restore(snapshot);
  for (const Bytes& event : events) restored.replay(event);
  EXPECT_EQ(restored.snapshot(), ledger.snapshot());
  EXPECT_EQ(restored.threads_out(), 400);
}

TEST_F(Crowded, ADamagedFileOrAnotherJobsWeightsCostOneJob) {
  send(300);
  folder.write("jobs/299", "damaged");
  EXPECT_FALSE(take({.id = 299, .weights = out[299].network.weights, .validation = Score{1, {8}, {4}}}).candidate);
  EXPECT_FALSE(take({.id = 298, .validation = Score{1, {8}, {4}}}).candidate);
  EXPECT_TRUE(take({.id = 297, .weights = out[297].network.weights, .validation = Score{1, {8}, {4}}}).candidate);
  ledger.tidy();
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / "jobs"), {}), 297 - 256);
}

TEST_F(Crowded, OldInnovationsAreDroppedButNoneThatAMemberUses) {
  send(300);
  std::size_t most_known = 0;
  Innovations innovations;
  for (int round = 0; round < 30; ++round) {
    for (int i = 0; i < 200; ++i) {
      take(answer());
      send(1);
    }
    const Json state = strategy->save();
    from_bytes(state.at("breeder").at("innovations").get_binary(), innovations.next, innovations.edges);
    most_known = std::max(most_known, innovations.edges.size());
    for (const Member& member : state.at("population").get<std::vector<Member>>()) {
      for (const EdgeGene& edge : member.genome.edges)
        ASSERT_EQ(innovations.edges.at({edge.from, edge.to}), edge.innovation);
    }
  }
  EXPECT_LT(innovations.edges.size(), most_known);
}

}  // namespace
}  // namespace evoconv
