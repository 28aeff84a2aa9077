#include "cli/program.h"
#include "support/formats.h"

namespace evoconv {
namespace {

struct Photos : Program {
  /// Bars at twice the size and more, inside a frame.
  Photos() {
    const Images images = bars(120, 2).images;
    for (int i = 0; i < images.count(); ++i) {
      const int zoom = 2 + i % 3;
      Bytes pixels;
      for (int at = 0; at < 120 * zoom * zoom; ++at)
        pixels.push_back(images.image(i)[at / (10 * zoom) / zoom * 10 + at % (10 * zoom) / zoom]);
      folder.write(fmt::format("photos/{}/{} \"x\".png", kClasses[images.labels[i]], i),
                   png_bytes({1, 12 * zoom, 10 * zoom}, pixels));
    }
  }

  static constexpr std::array kClasses{"=A1", "<b>, 猫"};
  const std::string search =
      "search photos --evaluations 1 --max-weights 2000 --set layered.training.batch=16 --out run ";
};

TEST_F(Photos, PredictPreparesImagesAsTrainingDidAndNamesStayText) {
  json(search + "--size 12x10 --crop 0,0,20,24");
  const Json scored = json("eval run photos --split all");
  const Json answers = json("predict run photos --probabilities");
  ASSERT_EQ(answers.size(), 120);
  double loss = 0;
  for (const Json& answer : answers) {
    loss -=
        std::log(
            answer.at("probabilities").at(Path(answer.at("path")).parent_path().filename().string()).get<double>()) /
        120;
    EXPECT_EQ(answer.at("confidence"), answer["probabilities"].at(answer.at("class").get<std::string>()));
  }
  EXPECT_NEAR(loss, scored.at("loss").get<double>(), 1e-5);
  EXPECT_GT(scored.at("accuracy"), 0.9);
  EXPECT_THAT(
      run("predict run 'photos/=A1/0 \"x\".png' --probabilities").out,
      testing::StartsWith("path,class,confidence,\"<b>, 猫\",\"'=A1\"\n\"photos/=A1/0 \"\"x\"\".png\",\"'=A1\",0."));
  EXPECT_EQ(json("inspect run/best.safetensors").at("preprocessing").at("crop").at("width"), 20);
  expect_refusal("search photos --from run --size 24x20", "cannot change");
}

TEST_F(Photos, PredictGoesOnPastABadFileAndChecksTheScaleOfArrays) {
  json(search + "--size 12x10");
  folder.write("photos/cut.png", "\x89PNG");
  const Output output = run("predict run photos");
  EXPECT_EQ(output.status, 0);
  EXPECT_EQ(std::ranges::count(output.out, '\n'), 121);
  EXPECT_THAT(output.err, HasSubstr("Skipped photos/cut.png"));
  expect_refusal("predict run photos/cut.png", "1 of the 1 files");
  expect_refusal("predict run nothing.png", "no such file");
  folder.write("bytes.npy", npy_bytes("|u1", "(2, 12, 10)", raw_bytes(bars(2, 2).images.pixels)));
  EXPECT_EQ(json("predict run bytes.npy").at(1).at("class"), kClasses[1]);
  folder.write("unit.npy", npy_bytes("<f4", "(1, 12, 10)", raw_bytes(std::vector(120, 0.5F))));
  expect_refusal("predict run unit.npy", "fitted on values from 0 to 255");
}

TEST_F(Photos, InspectShowsWhatLooksWrongAndNoOptionMovesTheSplits) {
  std::filesystem::copy(folder / "photos/=A1/0 \"x\".png", folder / "photos/=A1/copy.png");
  folder.write("photos/rare/1.png", png_bytes({1}));
  folder.write("photos/rare/2.png", "");
  const Json found = json("inspect photos");
  EXPECT_EQ(found.at("classes").size(), 3);
  EXPECT_EQ(found.at("skipped"), Json::parse(R"([{"path": "photos/rare/2.png", "reason": "empty file"}])"));
  EXPECT_EQ(found.at("duplicates"), Json({{"train", 1}, {"validation", 0}, {"test", 0}}));
  EXPECT_THAT(found.at("warnings").dump(), HasSubstr("class 'rare' has 1 training image(s) and none for validation"));
  json(search);
  json("search photos --evaluations 1 --set layered.epochs=0.1 --max-weights 500 --size 8x8 --seed 5 --out other");
  EXPECT_EQ(read_file(folder / "run/split.csv"), read_file(folder / "other/split.csv"));
}

TEST_F(Program, ATestClassThatTrainingLacksIsReported) {
  write_idx(folder, "bars/t10k", bars(50, 5).images);
  EXPECT_THAT(json("inspect bars").at("warnings").dump(), HasSubstr("class '4' has no training images"));
}

TEST_F(Program, FewerImagesThanABatchWithAConstantChannelTrain) {
  for (int i = 0; i < 9; ++i) {
    folder.write(fmt::format("few/{}/{}.png", i % 2, i),
                 png_bytes({static_cast<std::uint8_t>(i % 2 * 200 + i), 7, static_cast<std::uint8_t>(i * 25)}));
  }
  for (const char* options : {"--out a", "--out b --set layered.training.batch=4 --set layered.training.shard=3"}) {
    json(fmt::format("search few --evaluations 1 --max-weights 500 {}", options));
  }
  EXPECT_TRUE(json("eval a few --split all").at("loss").is_number());
  EXPECT_TRUE(json("eval b few --split all").at("loss").is_number());
}

TEST_F(Program, TheDefaultAugmentationSparesAMarkAtTheEdge) {
  Random random(0);
  Images images = noise_images({1, 24, 24}, 600, 2, random);
  for (std::uint8_t& pixel : images.pixels) pixel /= 3;
  for (int i = 1; i < images.count(); i += 2) std::fill_n(&images.pixels[i * 576 + 10], 4, 255);
  write_idx(folder, "marks/train", images);
  EXPECT_GT(json("search marks --evaluations 1 --max-weights 3000 --set layered.training.batch=32").at("test_accuracy"),
            0.97);
}

TEST_F(Program, AModelOfFormatOneStillOpens) {
  const Json scored =
      json(fmt::format("eval '{}/tests/samples/without-store/best.safetensors' bars", EVOCONV_SOURCE_DIR));
  EXPECT_GT(scored.at("accuracy"), 0.9);
}

}  // namespace
}  // namespace evoconv
