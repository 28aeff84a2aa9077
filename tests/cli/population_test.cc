// `eval RUN --population`, as users meet it.
#include "cli/program.h"
#include "search/store.h"

namespace evoconv {
namespace {

using testing::ContainsRegex;

struct Populations : Program {
  Json search(const std::string& strategy, const std::string& more = "") const {  // NOLINT(modernize-use-nodiscard)
    return json(fmt::format(
        "search bars --out run --strategy {} --ordered --evaluations 14 --max-weights 4000 --set window=2 "
        "--set exact.population=4 --set exact.final_epochs=2 --set convneat.population=4 --set convneat.epochs=2 "
        "--set layered.candidate_images=300 --set layered.epochs=2 --set layered.training.batch=32 {}",
        strategy, more));
  }
};

struct EachStrategysPopulation : Populations, testing::WithParamInterface<std::string> {};

TEST_P(EachStrategysPopulation, ScoresAsItDidInTheSearch) {
  const Json result = search(GetParam());
  const std::string store = read_file(folder / "run/store.sqlite");
  const Json scores = json("eval run --population");
  EXPECT_EQ(read_file(folder / "run/store.sqlite"), store);
  for (const char* field : {"candidate", "weights", "validation_accuracy", "test_accuracy"})
    EXPECT_EQ(scores.at("winner").at(field), result.at(field)) << field;
  EXPECT_NEAR(scores["winner"].at("test_loss"), json("eval run bars").at("loss"), 1e-6);

  const std::vector<Record> history = Store(folder / "run/store.sqlite").history();
  std::vector<JobId> ids;
  for (const Json& member : scores.at("members")) {
    const auto record = std::ranges::find(history, ids.emplace_back(member.at("candidate")), &Record::id);
    ASSERT_NE(record, history.end());
    EXPECT_EQ(member.at("weights"), record->weights);
    EXPECT_NEAR(member.at("validation_loss"), record->loss, 1e-4);
    EXPECT_NE(member.at("test_loss"), member.at("validation_loss"));
  }
  EXPECT_GT(ids.size(), 1);
  EXPECT_EQ(ids, history.back().population);
}

INSTANTIATE_TEST_SUITE_P(Named, EachStrategysPopulation, testing::Values("exact", "exact-fast", "convneat", "layered"),
                         [](const auto& test) { return test.param == "exact-fast" ? "exact_fast" : test.param; });

TEST_F(Populations, TextNamesTheWinnerOnceAndInt8ChangesTheScores) {
  const Json result = search("exact");
  const std::string text = run("eval run --population").out;
  EXPECT_THAT(text, ContainsRegex(fmt::format(" {} +{} .*picked on validation", result.at("candidate").dump(),
                                              result.at("weights").dump())));
  EXPECT_EQ(std::ranges::count(text, '%'), 2 * 4);
  const auto last_loss = [&](const char* precision) -> double {
    return json(fmt::format("eval run --population {}", precision)).at("members").back().at("test_loss");
  };
  const double rounded = last_loss("--int8");
  const double exact = last_loss("--float");
  EXPECT_NE(rounded, exact);
  EXPECT_NEAR(rounded, exact, 0.05);
}

TEST_F(Populations, ARunWithoutTestImagesOrWithoutASearchHasWhatScoresItCan) {
  search("layered", "--test none --set layered.search=none");
  const Json scores = json("eval run --population");
  EXPECT_TRUE(scores.at("members").empty());
  EXPECT_TRUE(scores.at("winner").at("test_accuracy").is_null());
  EXPECT_THAT(run("eval run --population").out, HasSubstr("no population formed"));
}

TEST_F(Populations, WhatCannotBeScoredIsRefused) {
  search("exact");
  expect_refusal("eval run", "needs DATA");
  expect_refusal("eval run/best.safetensors --population", "a run's folder");
  expect_refusal("eval run --population --split test", "--split");
  expect_refusal("eval run --population --config run/settings.toml", "--config");
  expect_refusal("eval run --population --set exact.padding=2", "exact.padding cannot be changed");
  std::filesystem::rename(folder / "bars", folder / "moved");
  expect_refusal("eval run --population", "as DATA");
  EXPECT_EQ(json("eval run moved --population --threads 1").at("members").size(), 4);
  write_idx(folder, "moved/t10k", bars(100, 4, {1, 12, 10}, 9).images);
  expect_refusal("eval run moved --population", "have changed");
  Store(folder / "run/store.sqlite").commit({.values = {{"progress", Store::pack({{"stopped_by", "running"}})}}});
  expect_refusal("eval run --population", "is running or was killed");
}

}  // namespace
}  // namespace evoconv
