#include <algorithm>
#include <numeric>
#include <set>

#include "data/sketch.h"
#include "data/splitting.h"
#include "support/support.h"

namespace evoconv {
namespace {

Dataset unsplit(int count) {
  Dataset data = bars(count);
  data[Split::validation].clear();
  data[Split::train].resize(count);
  std::iota(data[Split::train].begin(), data[Split::train].end(), 0);
  return data;
}

std::set<int> held_out(Dataset data, const Holdout& holdout = {}) {
  hold_out(data, Split::test, holdout);
  EXPECT_EQ(data[Split::train].size() + data[Split::test].size(), data.images.count());
  return {data[Split::test].begin(), data[Split::test].end()};
}

TEST(Splitting, TakesAShareOfEachClassUpToTheCap) {
  Dataset data = unsplit(1200);
  EXPECT_EQ(held_out(data, {0.1, 40}).size(), 40);
  hold_out(data, Split::validation, {1.0 / 6, 0});
  EXPECT_THAT(data.class_counts(Split::validation), ElementsAre(50, 50, 50, 50));
}

TEST(Splitting, IgnoresTheOrderAndHardlyMovesWhenImagesAreAdded) {
  Dataset data = unsplit(1000);
  const std::set<int> before = held_out(data);
  std::ranges::reverse(data[Split::train]);
  EXPECT_EQ(held_out(data), before);
  const std::set<int> after = held_out(unsplit(1100));
  EXPECT_GE(std::ranges::count_if(before, [&](int index) { return after.contains(index); }), 90);
}

TEST(Splitting, KeepsCopiesTogether) {
  Dataset data = unsplit(200);
  const Dataset copy = data;
  append_images(data, Split::train, copy, copy[Split::train]);
  const std::set<int> held = held_out(data);
  EXPECT_EQ(held.size(), 40);
  for (const int index : held) EXPECT_TRUE(held.contains((index + 200) % 400));
}

TEST(Splitting, AClassOfOneImageIsTrainedOn) {
  Dataset data = unsplit(5);
  hold_out(data, Split::validation, {});
  EXPECT_THAT(data.class_counts(Split::train), ElementsAre(1, 1, 1, 1));
}

TEST(Splitting, AnyLeadingPartOfAnInterleavedSplitHasEveryClass) {
  Dataset data = unsplit(400);
  std::ranges::sort(data[Split::train], {}, [&](int index) { return data.images.labels[index]; });
  interleave_classes(data, Split::train);
  data[Split::train].resize(40);
  EXPECT_THAT(data.class_counts(Split::train), ElementsAre(10, 10, 10, 10));
}

TEST(Splitting, NamesStayTextInTheTable) {
  Dataset data = unsplit(2);
  data.classes = {"=A1", "a,\"b\""};
  EXPECT_EQ(split_table(data), "source,index,class,split\nbars,0,\"'=A1\",train\nbars,1,\"a,\"\"b\"\"\",train\n");
}

TEST(Dataset, ClassesMatchByName) {
  Dataset data = unsplit(4);
  put_classes_first(data, {"2", "new", "0"});
  EXPECT_THAT(data.classes, ElementsAre("2", "new", "0", "1", "3"));
  EXPECT_THAT(data.images.labels, ElementsAre(2, 3, 0, 4));
}

TEST(Dataset, StatisticsComeFromTrainingImagesAndSurviveAConstantChannel) {
  Dataset data;
  data.images = {{2, 1, 2}, {0, 51, 255, 51, 9, 9, 9, 9}, {0, 0}};
  data[Split::train] = {0};
  const auto [mean, deviation] = channel_statistics(data);
  EXPECT_THAT(mean, ElementsAre(0.5F, 0.2F));
  EXPECT_THAT(deviation, ElementsAre(0.5F, 1));
}

TEST(Sketch, CountsASmallOverlapExactlyAndEstimatesALargeOne) {
  const Dataset data = unsplit(6000);
  const auto some = [&](int first, int count) { return std::span(data[Split::train]).subspan(first, count); };
  EXPECT_EQ(count_sketched(sketch_of(data.images, some(0, 100)), data.images, some(93, 50)), 7);
  const Sketch large = sketch_of(data.images, some(0, 4000));
  EXPECT_EQ(count_sketched(large, data.images, some(4000, 2000)), 0);
  EXPECT_NEAR(count_sketched(large, data.images, some(2000, 4000)), 2000, 300);
}

}  // namespace
}  // namespace evoconv
