// Stopping, resuming and reporting, as users meet them.
#include <set>

#include "cli/program.h"
#include "search/store.h"

namespace evoconv {
namespace {

namespace fs = std::filesystem;

struct Runs : Program {
  [[nodiscard]] static std::string ordered(const std::string& strategy, int evaluations = 40) {
    return fmt::format(
        "search bars --strategy {} --ordered --seed 2 --evaluations {} --max-weights 4000 --set window=3 --set "
        "exact.population=4 --set exact.epochs=30 "
        "--set exact.final_epochs=600 --set convneat.population=4 --set convneat.epochs=60 --set "
        "layered.candidate_images=3000 --set layered.epochs=200 "
        "--set layered.training.batch=32 ",
        strategy, evaluations);
  }

  /// Less the times.
  [[nodiscard]] std::string history(const std::string& name) const {
    std::vector<Record> rows = Store(folder / name / "store.sqlite").history();
    for (Record& row : rows) row.seconds = 0;
    return history_csv(rows);
  }

  void expect_same_runs(const std::string& one, const std::string& other) const {
    EXPECT_EQ(history(one), history(other));
    EXPECT_EQ(read_file(folder / one / "best.safetensors"), read_file(folder / other / "best.safetensors"));
  }

  /// Runs `script` while the search, whose id is $!, is under way and has a model.
  [[nodiscard]] Output meanwhile(const std::string& search, const std::string& script) const {
    return run(
        search,
        fmt::format(R"(bash -c '"$@" & until [ -e run/report.html ]; do sleep 0.02; done; {}; wait $!' --)", script));
  }
};

struct EachStrategysRuns : Runs, testing::WithParamInterface<std::string> {};

TEST_P(EachStrategysRuns, KilledAtRandomMomentsAnOrderedRunEndsAsIfItHadNotBeen) {
  const double seconds = json(ordered(GetParam()) + "--threads 1 --out whole").at("seconds");
  Random random(7);
  int kills = 0;
  for (int status = -1; status != 0; ++kills) {
    ASSERT_LT(kills, 300);
    const double moment = random.uniform() * seconds * (0.15 + 0.01 * kills);
    const char* signal = kills % 5 == 4 ? "INT" : "KILL";
    const Output output =
        run(fmt::format("{} --threads {} --out cut --resume", ordered(GetParam()), 1 + kills % 3),
            fmt::format("timeout --foreground --preserve-status -s {} {:.3f}", signal, moment + 0.001));
    status = output.status;
    ASSERT_THAT(status, testing::AnyOf(0, 130, 137)) << output.err;
    if (fs::exists(folder / "cut/best.safetensors")) (void)weights("cut");
  }
  EXPECT_GT(kills, 3);
  expect_same_runs("whole", "cut");
}

TEST_P(EachStrategysRuns, AFinishedRunIsLeftAloneOrAddedTo) {
  const Json first = json(ordered(GetParam(), 6) + "--out run");
  const std::string before = history("run");
  EXPECT_EQ(json("resume run").at("test_accuracy"), first.at("test_accuracy"));
  EXPECT_EQ(history("run"), before);
  const Json more = json("resume run --evaluations 7");
  EXPECT_EQ(more.at("evaluations"), 13);
  EXPECT_GT(more.at("training_flops"), first.at("training_flops"));
  EXPECT_THAT(history("run"), testing::StartsWith(before));
  std::set<JobId> ids;
  for (const Record& row : Store(folder / "run/store.sqlite").history()) EXPECT_TRUE(ids.insert(row.id).second);
  json(fmt::format("report run --candidate {} --out net.dot", more.at("candidate").get<int>()));
  json("export run --out best.dot");
  EXPECT_EQ(read_file(folder / "net.dot"), read_file(folder / "best.dot"));
}

INSTANTIATE_TEST_SUITE_P(Named, EachStrategysRuns, testing::Values("exact", "exact-fast", "convneat", "layered"),
                         [](const auto& test) { return test.param == "exact-fast" ? "exact_fast" : test.param; });

TEST_F(Runs, AFullDiskIsAClearErrorAndTheRunResumes) {
  json(ordered("exact") + "--out whole");
  const Output output = run(ordered("exact") + "--out cut", "prlimit --fsize=70000");
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.err, AllOf(HasSubstr("store.sqlite"), HasSubstr("disk is full"), HasSubstr("evoconv resume")));
  json("resume cut");
  expect_same_runs("whole", "cut");
}

TEST_F(Runs, TheRunOrItsDataMayMoveButTheDataMayNotChange) {
  json("search bars --strategy exact --evaluations 2 --out run");
  fs::create_directory(folder / "both");
  for (const char* name : {"run", "bars"}) fs::rename(folder / name, folder / "both" / name);
  EXPECT_EQ(json("resume both/run --evaluations 1").at("model"), "both/run/best.safetensors");
  fs::rename(folder / "both/bars", folder / "elsewhere");
  expect_refusal("resume both/run", "--data");
  EXPECT_EQ(json("resume both/run --data elsewhere --time 0.2s").at("stopped_by"), "time");
  expect_refusal("resume both/run --set exact.population=7", "was begun with exact.population = 50, not 7");
  write_idx(folder, "elsewhere/train", bars(400, 4, {1, 12, 10}, 9).images);
  expect_refusal("resume both/run", "have changed");
}

TEST_F(Runs, ARunCanBeReadButNotWrittenWhileItRunsAndItsLockDiesWithIt) {
  const Output output = meanwhile(
      "search bars --strategy exact --time 9m --out run",
      R"("$1" inspect run --json >seen; "$1" report run --out r.html; "$1" resume run 2>second; kill -KILL $!)");
  EXPECT_EQ(output.status, 137);
  EXPECT_EQ(Json::parse(read_file(folder / "seen")).at("stopped_by"), "running");
  EXPECT_THAT(read_file(folder / "r.html"), HasSubstr("best so far"));
  EXPECT_THAT(read_file(folder / "second"), HasSubstr("another search is running"));
  EXPECT_EQ(json("resume run --evaluations 9").at("stopped_by"), "evaluations");
}

TEST_F(Runs, AnInterruptsModelAndAnAddedBudgetSurviveLaterCommands) {
  const std::string search = "search bars --strategy exact --time 9m --set exact.epochs=1000000 --out run";
  ASSERT_EQ(run(search, "timeout --preserve-status -s INT 1").status, 130);
  const Json stopped = json("eval run bars --split validation");
  json("resume run --time 1ms");
  EXPECT_LE(json("eval run bars --split validation").at("loss"), stopped.at("loss"));
  const std::string settings = read_file(folder / "run/settings.toml");
  EXPECT_THAT(run(search + " --resume").err, HasSubstr("has spent its budget"));
  EXPECT_EQ(read_file(folder / "run/settings.toml"), settings);
}

TEST_F(Runs, DamagedWeightsAreNoticedAndNoModelIsOverwritten) {
  json("search bars --strategy exact --evaluations 1 --out run");
  expect_refusal("export run --out run/best.safetensors", "already exists");
  std::string bytes = read_file(folder / "run/best.safetensors");
  bytes[bytes.size() - 400] ^= 1;
  folder.write("run/best.safetensors", bytes);
  expect_refusal("eval run bars", "checksum");
}

TEST_F(Runs, SleepDoesNotUseUpTheBudget) {
  ASSERT_EQ(meanwhile("search bars --strategy exact --time 4s --out run",
                      "kill -STOP $!; sleep 4.5; kill -CONT $!; sleep 0.2; kill -INT $!")
                .status,
            130);
  EXPECT_EQ(json("inspect run").at("stopped_by"), "interrupt");
}

TEST_F(Runs, JobsThatStartTogetherGetTheirOwnFoldersAndAreGroupedByAllButTheSeed) {
  const std::string search = "search bars --strategy exact --evaluations 2";
  EXPECT_EQ(run(search, R"(bash -c 'for seed in 1 2 3; do "$@" --seed $seed & done; wait' --)").status, 0);
  json(search + " --set exact.leak=0.2");
  Json compared = json("report runs/bars-1 runs/bars-2 runs/bars-3 runs/bars-4");
  ASSERT_EQ(compared.at("groups").size(), 2);
  EXPECT_EQ(compared["groups"][0].at("count"), 3);
  EXPECT_EQ(compared["groups"][1].at("label"), "exact, exact.leak=0.2");
  EXPECT_EQ(compared["groups"][0].at("test_accuracy").at("interval").size(), 2);
  EXPECT_TRUE(compared.at("warnings").empty());
  write_idx(folder, "bars/t10k", bars(80).images);
  json("search bars --strategy exact --evaluations 3");
  EXPECT_THAT(json("report runs/bars-1 runs/bars-5").at("warnings").dump(),
              AllOf(HasSubstr("data or splits differ"), HasSubstr("budgets differ")));
  json("report runs/bars-5 --out history.csv");
  EXPECT_EQ(std::ranges::count(read_file(folder / "history.csv"), '\n'), 4);
}

TEST_F(Runs, ADamagedOrNewerStoreIsAnErrorAndNeverACrash) {
  json("search bars --strategy exact --evaluations 5 --out run");
  const std::string whole = read_file(folder / "run/store.sqlite");
  folder.write("run/store.sqlite", std::string(whole).replace(63, 1, 1, 99));
  expect_refusal("resume run", "has format 99");
  folder.write("run/store.sqlite", whole.substr(0, whole.size() / 2));
  expect_refusal("report run", "is damaged");
  Random random(1);
  int refused = 0;
  for (int attempt = 0; attempt < 20; ++attempt) {
    std::string bytes = whole;
    for (int i = 0; i < 8; ++i) random.pick(bytes) = static_cast<char>(random.bits());
    folder.write("run/store.sqlite", bytes);
    const Output output = run(attempt % 2 == 0 ? "report run" : "resume run --evaluations 1");
    EXPECT_THAT(output.status, testing::AnyOf(0, 2)) << output.err;
    refused += output.status / 2;
  }
  EXPECT_GT(refused, 5);
}

TEST_F(Runs, StoredSamplesStillOpen) {
  fs::copy(Path(EVOCONV_SOURCE_DIR) / "tests/samples", folder / "samples", fs::copy_options::recursive);
  for (const std::string name : {"without-store", "store-1-exact-fast", "store-1-convneat", "store-1-layered"}) {
    const Json before = json("inspect samples/" + name);
    json("report samples/" + name);
    EXPECT_EQ(json("inspect samples/" + name + "/best.safetensors").at("weights"), before.at("weights"));
    if (name == "without-store") {
      expect_refusal("resume samples/" + name, "search --from");
    } else {
      EXPECT_EQ(json("resume samples/" + name + " --data samples/data --evaluations 2").at("evaluations"),
                before.at("evaluations").get<int>() + 2);
    }
  }
}

}  // namespace
}  // namespace evoconv
