#include <array>
#include <cmath>
#include <set>

#include "base/duration.h"
#include "base/parallel.h"
#include "base/schema.h"
#include "evoconv/error.h"
#include "support/support.h"

namespace evoconv {
namespace {

TEST(Random, IsPhilox) {
  // The known answer for a zero key and counter, from Random123's own test vectors.
  Random random(0);
  const std::set<std::uint32_t> block{random.bits(), random.bits(), random.bits(), random.bits()};
  EXPECT_EQ(block, (std::set<std::uint32_t>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
}

TEST(Random, SeedsStreamsAndIndicesDiffer) {
  const std::set<std::uint64_t> draws{Random(1).seed(), Random(2).seed(), Random(1, Stream::order).seed(),
                                      Random(1, Stream::order, 1).seed()};
  EXPECT_EQ(draws.size(), 4);
}

TEST(Random, DistributionsHaveTheirMoments) {
  constexpr int kDraws = 40000;
  Random random(3);
  double sum = 0;
  double squares = 0;
  std::array<int, 3> picks{};
  for (int i = 0; i < kDraws; ++i) {
    const double value = random.normal();
    sum += value;
    squares += value * value;
    ++picks[random.weighted(std::array{1.0, 0.0, 3.0})];
  }
  EXPECT_NEAR(sum / kDraws, 0, 0.02);
  EXPECT_NEAR(squares / kDraws, 1, 0.03);
  EXPECT_EQ(picks[1], 0);
  EXPECT_NEAR(picks[2], 0.75 * kDraws, 400);
}

TEST(Duration, ReadsWhatPeopleType) {
  EXPECT_EQ(parse_duration("90"), 90);
  EXPECT_EQ(parse_duration("1.5m"), 90);
  EXPECT_EQ(parse_duration("10 min"), 600);
  EXPECT_EQ(parse_duration("1h30m"), 5400);
  for (const char* wrong : {"", "m", "-5s", "10x", "1h30", "nan", "1,5m"}) EXPECT_FALSE(parse_duration(wrong)) << wrong;
}

TEST(ThreadPool, RunsEachTaskOnceAndPassesErrorsOn) {
  ThreadPool pool(2);
  std::vector<int> runs(100);
  pool.balance(100, [&](int i) { ++runs[i]; });
  pool.spread(100, [&](int i) { ++runs[i]; });
  EXPECT_EQ(runs, std::vector<int>(100, 2));
  EXPECT_THROW(pool.balance(4, [](int /*i*/) { throw Error("no"); }), Error);
}

TEST(Files, AFailedWriteNamesTheFileAndLeavesNothing) {
  const TemporaryFolder folder;
  std::filesystem::create_directories(folder / "taken/inner");
  EXPECT_THAT([&] { replace_file(folder / "taken", "text"); }, testing::ThrowsMessage<Error>(HasSubstr("taken")));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

struct SchemaTest : testing::Test {
  SchemaTest() {
    schema.add("tree.inner.rate", rate, kFraction, "A rate");
    schema.add("count", count, kAtLeastOne, "A count");
    schema.add("tree.flag", flag, "A flag");
    schema.add("tree.split", split, "A choice");
    schema.add_duration("time", seconds, "A time");
  }

  int count = 5;
  double rate = 0.5;
  bool flag = false;
  Split split = Split::train;
  double seconds = 0;
  Schema schema;
  TemporaryFolder folder;
};

TEST_F(SchemaTest, WhatItPrintsLoadsBack) {
  for (const char* text :
       {"count = 1e3", "tree.inner.rate=0.1234567890123", "tree.flag=true", "tree.split=test", "time=2m"}) {
    schema.assign(text);
  }
  const Path file = folder.write("a.toml", to_toml(schema.settings()));
  std::tie(count, rate, flag, split, seconds) = std::tuple(1, 0, false, Split::train, 0);
  schema.load(file);
  EXPECT_EQ(std::tie(count, rate, flag, split, seconds), std::tuple(1000, 0.1234567890123, true, Split::test, 120));
}

TEST_F(SchemaTest, ReadsAFileWithAByteOrderMarkAndWindowsLineEnds) {
  schema.load(folder.write("a.toml", "\xEF\xBB\xBFtime = \"1m\"\r\n[tree]\r\nflag = true\r\n"));
  EXPECT_EQ(seconds, 60);
  EXPECT_TRUE(flag);
}

TEST_F(SchemaTest, NamesTheSettingAndTheRemedy) {
  const auto assigning = [&](const char* text) { return refusal([&] { schema.assign(text); }); };
  EXPECT_THAT(assigning("cuont=1"), HasSubstr("did you mean 'count'"));
  EXPECT_THAT(assigning("rate=1"), HasSubstr("did you mean 'tree.inner.rate'"));
  EXPECT_THAT(assigning("count"), HasSubstr("key=value"));
  for (const char* text : {"count=0", "count=1.5", "count=many", "count=99999999999", "count=[1]"}) {
    EXPECT_THAT(assigning(text), HasSubstr("'count' must be a whole number from 1")) << text;
  }
  EXPECT_THAT(assigning("tree.inner.rate=nan"), HasSubstr("from 0 to 1"));
  EXPECT_THAT(assigning("tree.split=dev"), HasSubstr("one of train, validation, test"));
  EXPECT_THAT(refusal([&] { schema.load(folder.write("a.toml", "\n[tree]\nflag = 3")); }),
              AllOf(HasSubstr("a.toml, line 3"), HasSubstr("true or false")));
  EXPECT_THAT(refusal([&] { schema.load(folder.write("b.toml", "count = = 1")); }), HasSubstr("b.toml, line 1"));
  EXPECT_EQ(count, 5);
}

}  // namespace
}  // namespace evoconv
