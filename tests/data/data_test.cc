#include <algorithm>
#include <numeric>
#include <set>

#include "data/hash.h"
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
  hold_out(data, Split::test, holdout, find_groups(data, data[Split::train]));
  EXPECT_EQ(data[Split::train].size() + data[Split::test].size(), data.images.count());
  return {data[Split::test].begin(), data[Split::test].end()};
}

TEST(Splitting, TakesAShareOfEachClassUpToTheCap) {
  Dataset data = unsplit(1200);
  EXPECT_EQ(held_out(data, {0.1, 40}).size(), 40);
  hold_out(data, Split::validation, {1.0 / 6, 0}, find_groups(data, data[Split::train]));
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

/// Two classes of videos, in each of which a blob drifts over a scene of its own, under noise.
Dataset videos(int count, int frames) {
  Random random(0);
  Dataset data = unsplit(0);
  data.classes = {"a", "b"};
  data.images.shape = {1, 32, 32};
  for (int video = 0; video < count; ++video) {
    const Images scene = noise_images({1, 4, 4}, 1, 1, random);
    for (int frame = 0; frame < frames; ++frame) {
      for (int at = 0; at < 1024; ++at) {
        const bool is_blob = std::hypot(at % 32 - frame - 4, at / 32 - 16) < 4;
        data.images.pixels.push_back((is_blob ? 240 : scene.pixels[at / 256 * 4 + at % 32 / 8]) * 9 / 10 +
                                     random.below(8));
      }
      data[Split::train].push_back(data.images.count());
      data.images.labels.push_back(video % 2);
    }
  }
  return data;
}

TEST(Splitting, KeepsEachVideoOnOneSideAndReportsOneThatTheUserCut) {
  Dataset data = videos(20, 20);
  const std::set<int> held = held_out(data);
  EXPECT_EQ(held.size(), 40);
  for (const int index : held) EXPECT_TRUE(held.contains(index / 20 * 20 + (index + 1) % 20));
  data[Split::test] = {data[Split::train].back()};
  data[Split::train].pop_back();
  const Groups groups = find_groups(data, data.all_images(), 2);
  EXPECT_EQ(count_shared_with_training(data, groups.copies)[2], 0);
  EXPECT_EQ(count_shared_with_training(data, groups.relatives)[2], 1);
}

TEST(Splitting, AClassOfOneVideoIsSplitWithAWarning) {
  const Dataset data = videos(2, 24);
  const Groups groups = find_groups(data, data[Split::train]);
  EXPECT_THAT(groups.warnings, ElementsAre(HasSubstr("class 'a'"), HasSubstr("class 'b'")));
  EXPECT_GT(count_shared_with_training(data, groups.relatives)[0],
            count_shared_with_training(data, groups.of_image)[0]);
  EXPECT_FALSE(held_out(data).empty());
}

TEST(Splitting, FindsNearCopiesAnywhereAndLeavesOtherImagesAlone) {
  Dataset data = videos(300, 1);
  Dataset copies = data;
  Random random(1);
  for (std::uint8_t& pixel : copies.images.pixels) pixel += random.below(6);
  append_images(data, Split::train, copies, copies[Split::train]);
  const std::vector<int> groups = find_groups(data, data[Split::train]).of_image;
  EXPECT_EQ(std::set(groups.begin(), groups.end()).size(), 300);
  for (int i = 0; i < 300; ++i) EXPECT_EQ(groups[i], groups[i + 300]);
}

TEST(Splitting, TheUsersGroupsStayWholeAndEachClassIsInEverySplit) {
  for_all_seeds(
      [](Random& random) {
        Dataset data = unsplit(240);
        const int patients = random.between(3, 30);
        const std::uint64_t salt = random.seed();
        for (int i = 0; i < 240; ++i) data.groups.push_back(i / 4 % patients + salt);
        const Groups groups = find_groups(data, data[Split::train]);
        hold_out(data, Split::test, {}, groups, 2);
        hold_out(data, Split::validation, {}, groups);
        EXPECT_THAT(count_shared_with_training(data, find_groups(data, data.all_images()).relatives),
                    ElementsAre(testing::_, 0, 0));
        for (const Split split : kSplits) EXPECT_THAT(data.class_counts(split), testing::Each(testing::Gt(0)));
      },
      30);
}

TEST(Hashes, KeepTheValuesThatRunsAndModelsStore) {
  EXPECT_EQ(hash_bytes(std::string()), 0x2D06800538D394C2);  // XXH3's published value
  const std::vector<std::uint8_t> bytes{1, 2, 3};
  EXPECT_THAT(fingerprint_of(bytes), ElementsAre(hash_bytes(bytes), hash_bytes(bytes, 1), hash_bytes(bytes, 2)));
}

TEST(Splitting, AClassOfOneImageIsTrainedOn) {
  Dataset data = unsplit(5);
  hold_out(data, Split::validation, {}, find_groups(data, data[Split::train]));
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
