#include "cli/program.h"

namespace evoconv {
namespace {

namespace fs = std::filesystem;

struct EveryStrategy : Program, testing::WithParamInterface<std::string> {
  [[nodiscard]] static std::string quick(const std::string& data = "bars") {
    return fmt::format(
        "search {} --strategy {} --evaluations 12 --max-weights 3000 --set exact.population=4 "
        "--set convneat.population=3 --set convneat.epochs=20 --set convneat.training.rate=0.01 --set exact.epochs=8 "
        "--set layered.candidate_images=1500 --set layered.training.batch=32 ",
        data, GetParam());
  }
};

TEST_P(EveryStrategy, SearchesAndEveryOtherCommandAgreesWithIt) {
  const Json found = json(quick());
  EXPECT_EQ(found.at("model"), "runs/bars-1/best.safetensors");
  EXPECT_EQ(found.at("classes"), Json({"0", "1", "2", "3"}));
  EXPECT_EQ(found.at("evaluations"), 12);
  EXPECT_EQ(found.at("stopped_by"), "evaluations");
  EXPECT_GT(found.at("test_accuracy"), 0.9);
  for (const Json& entry : found.at("front")) {
    EXPECT_LE(json("inspect " + entry.at("model").get<std::string>()).at("weights"), 3000);
  }

  const Json scored = json("eval runs/bars-1 bars");
  EXPECT_EQ(scored.at("images"), 100);
  EXPECT_EQ(scored.at("trained_on"), 0);
  EXPECT_EQ(scored.at("accuracy"), found.at("test_accuracy"));
  EXPECT_EQ(json("eval runs/bars-1 bars --split validation").at("accuracy"), found.at("validation_accuracy"));
  EXPECT_EQ(json("inspect runs/bars-1").at("macs"), found.at("macs"));
  EXPECT_EQ(json("inspect runs/bars-1/best.safetensors").at("input"), Json({1, 12, 10}));
  folder.write("shape.json", run("inspect runs/bars-1 --shape").out);
  EXPECT_GT(json("bench shape.json --seconds 0").at("images_per_second"), 0);
  for (const char* command :
       {"inspect runs/bars-1", "inspect bars", "eval runs/bars-1 bars", "inspect runs/bars-1/best.safetensors"}) {
    EXPECT_THAT(run(command).out, testing::AnyOf(HasSubstr("class"), HasSubstr("Classes"))) << command;
  }
}

TEST_P(EveryStrategy, AnOrderedRunReplaysOnAnyThreadsWhateverTheTestImages) {
  json(quick() + "--ordered --seed 3 --threads 1 --out one");
  Random random(9);
  write_idx(folder, "bars/t10k", noise_images({1, 12, 10}, 50, 4, random));
  json("search bars --config one/settings.toml --threads 3 --out three");
  EXPECT_EQ(weights("one"), weights("three"));
}

TEST_P(EveryStrategy, TrainingKeepsTheClassOrderAndAppendsNewClasses) {
  Images some = bars(300, 3).images;
  for (int& label : some.labels) label += label > 0 ? 1 : 0;
  write_idx(folder, "some/train", some);
  json(quick("some") + "--out three");
  EXPECT_EQ(json("eval three bars").at("unknown_classes"), Json({{"1", 25}}));

  const Json trained = json("train three bars --out four.safetensors --epochs 90 --set layered.training.batch=32");
  EXPECT_EQ(trained.at("classes"), Json({"0", "2", "3", "1"}));
  EXPECT_GT(trained.at("test_accuracy"), 0.9);
  EXPECT_GT(json("train four.safetensors bars --from-scratch --out new.safetensors --epochs 90 --set "
                 "layered.training.batch=32")
                .at("test_accuracy"),
            0.9);
  EXPECT_EQ(json(quick() + "--from three").at("classes"), trained.at("classes"));
  expect_refusal("train four.safetensors some --out less.safetensors", "lacks the model's class '1'");
  expect_refusal("train three bars --out four.safetensors", "already exists");
}

TEST_P(EveryStrategy, TheShortestTimeStillGivesAModel) {
  const Json found = json("search bars --time 1ms --test none --strategy " + GetParam());
  EXPECT_EQ(found.at("stopped_by"), "time");
  EXPECT_TRUE(found.at("test_accuracy").is_null());
  EXPECT_THAT(run("inspect runs/bars-1").out, HasSubstr("optimistic"));
  EXPECT_FALSE(weights("runs/bars-1").empty());
}

TEST_P(EveryStrategy, AnInterruptKeepsTheBestModel) {
  const std::string interrupter =
      R"(bash -c '"$@" & until [ -e run/best.safetensors ]; do sleep 0.05; done; kill -INT $!; wait $!' --)";
  EXPECT_EQ(run("search bars --time 9m --out run --strategy " + GetParam(), interrupter).status, 130);
  EXPECT_EQ(json("inspect run").at("stopped_by"), "interrupt");
}

INSTANTIATE_TEST_SUITE_P(Named, EveryStrategy, testing::Values("exact", "exact-fast", "convneat", "layered"),
                         [](const auto& test) { return test.param == "exact-fast" ? "exact_fast" : test.param; });

TEST_F(Program, EvalTellsNewImagesFromThoseThatTheModelSaw) {
  write_idx(folder, "all/train", bars(200).images);
  write_idx(folder, "new/train", bars(60, 4, {1, 12, 10}, 5).images);
  const Json found = json("search all --strategy exact --evaluations 1 --out run");
  EXPECT_EQ(json("eval run all").at("accuracy"), found.at("test_accuracy"));
  EXPECT_EQ(json("eval run all").at("images"), 20);
  json("search all --test none --strategy exact --evaluations 1 --out untested");
  EXPECT_EQ(json("eval untested all").at("trained_on"), 0);
  EXPECT_EQ(json("eval run new").at("images"), 60);
  EXPECT_EQ(json("eval run all --split all").at("trained_on"),
            json("inspect all --strategy exact").at("images").at("train"));
}

TEST_F(Program, CopiesAcrossGivenSplitsAreReported) {
  EXPECT_THAT(run("search bars --validation bars/train-images-idx3-ubyte --strategy exact --evaluations 1").err,
              HasSubstr("400 of the 400 validation images are copies"));
}

TEST_F(Program, TrainingNeverReturnsAWorseModelThanItWasGiven) {
  json("search bars --strategy exact --evaluations 1 --set exact.epochs=20 --out run");
  json("train run bars --epochs 1 --set exact.training.decay=1 --set exact.training.decay_kind=multiply --out kept");
  EXPECT_EQ(load_model(folder / "kept").network.weights, weights("run"));
}

TEST_F(Program, TheDefaultSearchLearnsARareClassAndAMirrorImage) {
  // A bar on the left, its mirror image, and a class that is forty times as rare.
  const auto draw = [](int count, int rarity, std::uint64_t seed) {
    Random random(seed);
    Images images = noise_images({1, 12, 12}, count, 2, random);
    for (int i = 0; i < count; ++i) {
      if (i % rarity == 0) images.labels[i] = 2;
      for (int at = 0; at < 144; ++at) {
        const bool is_bar = std::array{at % 12 == 1, at % 12 == 10, at / 12 == 6}[images.labels[i]];
        std::uint8_t& pixel = images.pixels[i * 144 + at];
        pixel = pixel / 2 + (is_bar ? 127 : 0);
      }
    }
    return images;
  };
  write_idx(folder, "skew/train", draw(810, 81, 0));
  write_idx(folder, "skew/t10k", draw(90, 3, 1));
  const Output output = run("search skew --evaluations 1 --max-weights 3000 --set layered.training.batch=32 --out run");
  EXPECT_THAT(output.err, AllOf(HasSubstr("Augmentation:"), testing::Not(HasSubstr("flip_x"))));
  EXPECT_GT(json("inspect run").at("test_balanced_accuracy"), 0.95);
}

TEST_F(Program, SettingsAreTomlThatItAccepts) {
  const std::string toml = run("settings --strategy exact").out;
  EXPECT_THAT(toml,
              AllOf(HasSubstr("population = 50"), HasSubstr("split_edge = 3"), testing::Not(HasSubstr("[layered"))));
  folder.write("all.toml", run("settings").out);
  EXPECT_EQ(json("settings --config all.toml"), json("settings"));
}

TEST_F(Program, WrongInputGetsOneMessageAndStatusTwo) {
  expect_refusal("search", "DATA is required");
  expect_refusal("search nowhere", "nowhere");
  expect_refusal("search bars --set exact.populaton=3", "did you mean 'exact.population'");
  expect_refusal("search bars --set exact.population=-3", "'exact.population' must be");
  expect_refusal("search bars --time soon", "such as 90s");
  expect_refusal("search bars --time 0s", "more than zero");
  expect_refusal("search bars --strategy best", "one of layered, exact");
  expect_refusal("search bars --ordered --time 5s", "clock");
  EXPECT_THAT(run("search bars --device cuda", "CUDA_VISIBLE_DEVICES=-1").err, HasSubstr("cuda is not available"));
  expect_refusal("search bars --max-weights 3", "smallest network has");
  expect_refusal("search bars --out bars", "never overwritten");
  expect_refusal("eval bars/t10k-labels-idx1-ubyte bars", "not a safetensors file");
  write_idx(folder, "same/train", bars(20, 1).images);
  expect_refusal("search same", "one class");

  const std::string name = "bars/train-images-idx3-ubyte";
  const std::string whole = read_file(folder / name);
  folder.write(name, whole.substr(0, whole.size() - 1));
  expect_refusal("search bars", name + " is cut short");
  folder.write(name, "PK" + whole);
  expect_refusal("search bars", "magic number");
  folder.write(name, idx_bytes({4000000000, 28, 28}, {}));
  expect_refusal("inspect bars", "header promises");
  EXPECT_FALSE(fs::exists(folder / "runs"));
}

TEST_F(Program, ASearchInWhichEverythingDivergesFails) {
  const Output output =
      run("search bars --strategy exact --evaluations 3 --set exact.training.rate=100 --set exact.training.decay=1 "
          "--set exact.training.batch=1 --set exact.epochs=30");
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.err, HasSubstr("diverged"));
}

}  // namespace
}  // namespace evoconv
