// From one file's bytes to a network's input.
#include <algorithm>
#include <numeric>

#include "support/formats.h"

namespace evoconv {
namespace {

using namespace std::string_literals;
using testing::FloatNear;
using testing::Pointwise;

Bytes input_of(const std::string& file, const Shape& shape, const Preprocessing& preprocessing = {}) {
  Bytes input(shape.size());
  Preparer{shape, preprocessing}.prepare(file, input);
  return input;
}

TEST(ImageFiles, EveryFormatAndColourModeReadsAlike) {
  const Bytes colour{10, 20, 30};
  const std::string gif =
      "\x47\x49\x46\x38\x37\x61\x04\x00\x04\x00\x81\x00\x00\x0a\x14\x1e\x00\x00\x00\x00\x00\x00\x00\x00\x00\x2c\x00\x00\x00\x00\x04\x00\x04\x00\x00\x08\x09\x00\x01\x08\x1c\x48\xb0\x20\x80\x80\x00\x3b"s;
  const std::string webp =
      "\x52\x49\x46\x46\x1e\x00\x00\x00\x57\x45\x42\x50\x56\x50\x38\x4c\x11\x00\x00\x00\x2f\x03\xc0\x00\x00\x07\x50\x8a\x2a\xd4\xa3\xff\x81\x88\xe8\x7f\x00\x00"s;
  for (const std::string& file :
       {png_bytes(colour), png_bytes({10, 20, 30, 255}), png16_bytes({3, 1, 1}, {2570, 5140, 7710}), jpeg_bytes(colour),
        jpeg_bytes({20, 40, 60, 128}), bmp_bytes(colour, 4), gif, webp}) {
    EXPECT_THAT(input_of(file, {3, 1, 1}), Pointwise(FloatNear(1.1), colour)) << file.substr(0, 4);
  }
  for (const std::string& file : {png_bytes({77}), png_bytes({77, 255}), png_bytes({77, 77, 77}), jpeg_bytes({77}),
                                  tiff_bytes({1, 1, 2}, 8, "MM")}) {
    EXPECT_THAT(input_of(file, {3, 1, 1}), ElementsAre(77, 77, 77));
    EXPECT_THAT(input_of(file, {1, 1, 1}), ElementsAre(77));
  }
}

TEST(ImageFiles, AYCbCrTiffBecomesRgbInEitherRange) {
  const Bytes orange{200, 100, 50};
  EXPECT_THAT(input_of(ycbcr_tiff_bytes({124, 86, 182}, false), {3, 1, 1}), Pointwise(FloatNear(1.1), orange));
  EXPECT_THAT(input_of(ycbcr_tiff_bytes({123, 91, 175}, true), {3, 1, 1}), Pointwise(FloatNear(1.1), orange));
}

TEST(ValueRanges, WholeImagesAreSurveyedAsTheirValuesAre) {
  for_all_seeds(
      [](Random& random) {
        RangeSurvey by_image;
        RangeSurvey by_value;
        for (int image = 0; image < 40; ++image) {
          std::vector<float> values(random.between(1, 300));
          for (float& value : values) value = static_cast<float>(random.below(900)) + (image == 30 ? 0.5F : 0);
          if (image == 3) values[0] = 1e6;
          by_image.add(values);
          for (const float value : values) by_value.add(value);
        }
        EXPECT_EQ(by_image.choose().high, by_value.choose().high);
        by_image.add(std::array{1.0F, std::numeric_limits<float>::quiet_NaN()});
        EXPECT_TRUE(by_image.saw_non_finite());
      },
      20);
}

TEST(ImageFiles, TransparencyHidesPixelsAndKeepsDrawings) {
  // Two hidden pixels, a black stroke and a white one.
  EXPECT_THAT(input_of(png_bytes({2, 1, 4}, {0, 0, 250, 0, 0, 255, 255, 255}), {1, 1, 4}),
              ElementsAre(128, 128, 0, 255));
}

TEST(ImageFiles, AllEightOrientationsComeUpright) {
  // How each orientation stores the upright blocks 10 60 / 110 160 / 210 250.
  const std::array<Bytes, 8> stored{{{10, 60, 110, 160, 210, 250},
                                     {60, 10, 160, 110, 250, 210},
                                     {250, 210, 160, 110, 60, 10},
                                     {210, 250, 110, 160, 10, 60},
                                     {10, 110, 210, 60, 160, 250},
                                     {60, 160, 250, 10, 110, 210},
                                     {250, 160, 60, 210, 110, 10},
                                     {210, 110, 10, 250, 160, 60}}};
  for (const int block : {8, 128}) {
    for (int orientation = 1; orientation <= 8; ++orientation) {
      const int across = orientation <= 4 ? 2 : 3;
      const Shape shape{1, 6 / across * block, across * block};
      Bytes pixels(shape.size());
      for (int at = 0; at < shape.size(); ++at)
        pixels[at] = stored[orientation - 1][at / shape.width / block * across + at % shape.width / block];
      const std::string file = jpeg_bytes(shape, pixels, orientation);
      EXPECT_EQ(input_of(file, {1, 3, 2}), stored[0]) << orientation;
      EXPECT_THAT(input_of(file, {1, 1, 1}, {Crop{block, 2 * block, block, block}}), ElementsAre(250));
    }
  }
}

TEST(ImageFiles, FittingKeepsTheAspectRatioAndEveryPixelsShare) {
  EXPECT_THAT(input_of(png_bytes({1, 1, 3}, {0, 90, 240}), {1, 3, 2}), ElementsAre(128, 128, 30, 190, 128, 128));
  EXPECT_THAT(input_of(png_bytes({1, 2, 1}, {10, 200}), {1, 4, 4}),
              ElementsAre(128, 10, 10, 128, 128, 10, 10, 128, 128, 200, 200, 128, 128, 200, 200, 128));
  for_all_seeds([](Random& random) {
    const int side = random.between(1, 40);
    const int wanted = random.between(1, 40);
    const Bytes pixels = noise_images({1, side, side}, 1, 1, random).pixels;
    const auto mean = [](const Bytes& bytes) {
      return std::accumulate(bytes.begin(), bytes.end(), 0.0) / static_cast<double>(bytes.size());
    };
    EXPECT_NEAR(mean(input_of(png_bytes({1, side, side}, pixels), {1, wanted, wanted})), mean(pixels), 0.51);
  });
}

TEST(ImageFiles, CutFilesAreRefusedAndACamerasQuirkIsNot) {
  Random random(0);
  const Shape shape{1, 64, 64};
  const Bytes pixels = noise_images(shape, 1, 1, random).pixels;
  std::string quirky = jpeg_bytes(shape, pixels);
  quirky.insert(quirky.find("\xFF\xDB"), "junk");
  EXPECT_EQ(input_of(quirky, shape), input_of(jpeg_bytes(shape, pixels), shape));
  for (const std::string& file : {jpeg_bytes(shape, pixels), quirky, png_bytes(shape, pixels),
                                  tiff_bytes(shape, 8, raw_bytes(pixels)), bmp_bytes({1, 2, 3}, 64)}) {
    EXPECT_THAT(refusal([&] { input_of(file.substr(0, file.size() / 2), shape); }), HasSubstr("damaged"))
        << file.substr(0, 4);
  }
}

TEST(ImageFiles, ADeepFileOnAnotherScaleIsRefused) {
  const std::string dark = png16_bytes({1, 1, 2}, {10, 200});
  EXPECT_THAT(refusal([&] { input_of(dark, {}); }), HasSubstr("is fitted on bytes"));
  EXPECT_THAT(refusal([&] { input_of(dark, {}, {.range = kUnitRange}); }), HasSubstr("from 0 to 1"));
  EXPECT_THAT(input_of(dark, {1, 1, 2}, {.range = kWordRange}), ElementsAre(0, 1));
}

TEST(ImageFiles, AHeaderOverThePixelLimitIsRefused) {
  std::string file = jpeg_bytes({1});
  file.replace(file.find("\xFF\xC0") + 5, 4, "\xF0\0\xF0\0"s);
  EXPECT_THAT(refusal([&] { input_of(file, {}); }), HasSubstr("over the limit of 128 megapixels"));
}

using ImageSets = Readers;

TEST_F(ImageSets, ANarrowSixteenBitSignalSurvivesAHotPixel) {
  std::vector<std::uint16_t> samples(1024);
  for (int at = 0; at < 1024; ++at) samples[at] = 1000 + at % 32;
  samples.back() = 65535;
  write({{"a/1.png", png16_bytes({1, 32, 32}, samples)}, {"b/1.tif", tiff_bytes({1, 32, 32}, 16, raw_bytes(samples))}});
  const Dataset data = read();
  EXPECT_GT(data.images.image(0)[31] - data.images.image(0)[0], 100);
  EXPECT_TRUE(std::ranges::equal(data.images.image(0), data.images.image(1)));
  EXPECT_TRUE(std::ranges::equal(input_of(read_file(folder / "a/1.png"), {1, 32, 32}, data.preprocessing),
                                 data.images.image(0)));
}

TEST_F(ImageSets, MixedSizesGetOneInputOfTheirUsualAspect) {
  for (const int width : {200, 240, 260})
    folder.write(fmt::format("a/{}.png", width), png_bytes({1, 24, width}, filled({9}, 24 * width)));
  EXPECT_EQ(read().images.shape, Shape(1, 24, 240));
  EXPECT_EQ(read().largest, Shape(1, 24, 260));
  options.settings.size = "10x20";
  EXPECT_EQ(read().images.shape, Shape(1, 10, 20));
}

TEST_F(ImageSets, StrongShrinkingIsAnnouncedAndACropKeepsASmallDefect) {
  Bytes frame(600 * 800, 0);
  frame[300 * 800 + 400] = 255;
  folder.write("bad/1.png", png_bytes({1, 600, 800}, frame));
  EXPECT_THAT(read().warnings,
              ElementsAre(AllOf(HasSubstr("shrunk about 8 times"), HasSubstr("--crop"), HasSubstr("--size"))));
  options.settings.crop = "390,295,20,10";
  const Dataset data = read();
  EXPECT_EQ(data.images.shape, Shape(1, 10, 20));
  EXPECT_EQ(data.images.pixels[5 * 20 + 10], 255);
  EXPECT_TRUE(data.warnings.empty());
  options.settings.crop = "790,0,20,10";
  EXPECT_THAT(complaint(), HasSubstr("is not inside an image 800 wide"));
}

TEST_F(ImageSets, ColourIsKeptIfOneTrainingImageHasItUnlessGreyIsAsked) {
  for (int i = 0; i < 450; ++i) folder.write(fmt::format("train/a/{}.png", i), png_bytes({5}, 2));
  folder.write("test/a/1.png", png_bytes({255, 0, 0}, 2));
  EXPECT_EQ(read().images.shape.channels, 1);
  folder.write("train/a/1.png", png_bytes({0, 255, 0}, 2));
  EXPECT_EQ(read().images.shape.channels, 3);
  options.settings.grey = true;
  EXPECT_EQ(read().images.image(2)[0], 149);
}

TEST_F(ImageSets, DataThatWillNotFitIsRefusedWithASizeThatWould) {
  write({{"X.npy", npy_bytes("|u1", "(2000000, 1, 1)", std::string(2000000, 1))},
         {"y.npy", npy_bytes("|u1", "(2000000,)", std::string(2000000, 1))}});
  options.settings.size = "2048x2048";
  EXPECT_THAT(complaint(), testing::ContainsRegex("MiB of memory.*--size [0-9]+x[0-9]+ would fit"));
}

}  // namespace
}  // namespace evoconv
