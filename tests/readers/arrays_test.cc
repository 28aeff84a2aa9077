#include <algorithm>

#include "support/formats.h"

namespace evoconv {
namespace {

using namespace std::string_literals;

struct Idx : Readers {
  Idx() { write_idx(folder, "train", images); }

  void gzip(const std::string& file) const {
    folder.write(file + ".gz", gzip_bytes(read_file(folder / file)));
    std::filesystem::remove(folder / file);
  }

  const Images images = bars(20).images;
  const std::string name = "train-images-idx3-ubyte";
};

TEST_F(Idx, ReadsPlainAndGzippedFilesWithTheirSplits) {
  Images test = bars(4).images;
  test.labels = {10, 2, 2, 0};
  write_idx(folder, "t10k", test);
  gzip(name);
  const Dataset data = read();
  EXPECT_EQ(data.images.shape, images.shape);
  EXPECT_THAT(data.classes, ElementsAre("0", "1", "2", "3", "10"));
  EXPECT_THAT(data.class_counts(Split::test), ElementsAre(1, 0, 2, 0, 1));
  EXPECT_TRUE(std::ranges::equal(data.images.image(data[Split::train][19]), images.image(19)));
  EXPECT_TRUE(std::ranges::equal(data.images.image(data[Split::test][3]), test.image(3)));
}

TEST_F(Idx, AnUnpackedCopyBesideItsArchiveIsReadOnce) {
  gzip(name);
  write_idx(folder, "train", images);
  EXPECT_EQ(read().images.pixels, images.pixels);
}

TEST_F(Idx, AFileCutAnywhereIsRefused) {
  for (const std::string suffix : {"", ".gz"}) {
    if (!suffix.empty()) gzip(name);
    const std::string whole = read_file(folder / (name + suffix));
    for (const std::size_t size :
         {std::size_t{0}, std::size_t{3}, std::size_t{10}, whole.size() / 2, whole.size() - 1}) {
      folder.write(name + suffix, whole.substr(0, size));
      EXPECT_THAT(complaint(), AllOf(HasSubstr(name), HasSubstr("cut short"))) << size << suffix;
    }
    folder.write(name + suffix, whole);
  }
}

TEST_F(Idx, AWrongMagicNumberIsShown) {
  folder.write(name, "<html>Not found</html>");
  EXPECT_THAT(complaint(), AllOf(HasSubstr(name), HasSubstr("magic number is 0x3c68746d")));
  folder.write(name, read_file(folder / "train-labels-idx1-ubyte"));
  EXPECT_THAT(complaint(), HasSubstr("does not hold images"));
}

TEST_F(Idx, AHeaderThatPromisesTooMuchIsRefused) {
  for (const std::uint32_t count : {21U, 0x7FFFFFFFU, 0xFFFFFFFFU}) {
    folder.write(name, idx_bytes({count, 12, 10}, images.pixels));
    folder.write("train-labels-idx1-ubyte", idx_bytes({21}, Bytes(21)));
    EXPECT_THAT(complaint(), HasSubstr("header promises"));
    gzip(name);
    EXPECT_THAT(complaint(), HasSubstr("header promises"));
  }
}

TEST_F(Idx, LabelsMustMatchTheImages) {
  folder.write("train-labels-idx1-ubyte", idx_bytes({2}, {0, 1}));
  EXPECT_THAT(complaint(), HasSubstr("has 20 images, but"));
  std::filesystem::remove(folder / "train-labels-idx1-ubyte");
  EXPECT_THAT(complaint(), HasSubstr("no file of labels"));
}

TEST_F(Idx, ADamagedChecksumIsNoticed) {
  gzip(name);
  std::string bytes = read_file(folder / (name + ".gz"));
  bytes[bytes.size() - 6] ^= 1;
  folder.write(name + ".gz", bytes);
  EXPECT_THAT(complaint(), HasSubstr("is damaged"));
}

TEST_F(Idx, EmnistIsTurnedUprightAndItsSetsAreNotMixed) {
  folder.write("emnist-letters-train-images-idx3-ubyte", idx_bytes({1, 2, 3}, {1, 2, 3, 4, 5, 6}));
  folder.write("emnist-letters-train-labels-idx1-ubyte", idx_bytes({1}, {26}));
  EXPECT_THAT(complaint(), HasSubstr("more than one set"));
  const Dataset data = read("emnist-letters-train-images-idx3-ubyte");
  EXPECT_EQ(data.images.shape, Shape(1, 3, 2));
  EXPECT_THAT(data.images.pixels, ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(data.classes, ElementsAre("26"));
}

struct Numpy : Readers {
  /// Three colour images of 5x6.
  static Bytes pixels() {
    Random random(1);
    return noise_images({3, 5, 6}, 3, 2, random).pixels;
  }

  template <class T>
  static std::string scaled(double factor, double offset = 0) {
    std::vector<T> values;
    for (const std::uint8_t pixel : pixels()) values.push_back(static_cast<T>(pixel * factor + offset));
    return raw_bytes(values);
  }

  [[nodiscard]] Dataset pair(const std::string& x, const std::string& y) const {
    write({{"X.npy", x}, {"y.npy", y}});
    return read();
  }

  const std::string images = npy_bytes("|u1", "(3, 5, 6, 3)", raw_bytes(pixels()));
  const std::string labels = npy_bytes("<i8", "(3,)", raw_bytes<std::int64_t>({10, -1, 2}));
};

TEST_F(Numpy, ReadsTheKerasAndMedMnistLayouts) {
  folder.write(
      "keras.npz",
      archive_bytes(
          ".npz", {{"x_test.npy", images}, {"x_train.npy", images}, {"y_train.npy", labels}, {"y_test.npy", labels}}));
  folder.write("med.npz", archive_bytes(".npz", {{"train_images.npy", images},
                                                 {"train_labels.npy", labels},
                                                 {"val_images.npy", images},
                                                 {"val_labels.npy", labels}}));
  EXPECT_THAT(read("keras.npz").class_counts(Split::test), ElementsAre(1, 1, 1));
  EXPECT_THAT(read("med.npz").class_counts(Split::validation), ElementsAre(1, 1, 1));
  folder.write("unnamed.npz", archive_bytes(".npz", {{"arr_0.npy", images}, {"arr_1.npy", labels}}));
  EXPECT_EQ(read("unnamed.npz").images.pixels, pixels());
}

TEST_F(Numpy, EveryTypeScaleAndOrderGivesTheSameBytes) {
  Bytes planar(pixels().size());
  Bytes fortran(planar.size());
  std::string swapped = scaled<std::uint16_t>(257);
  for (int at = 0; const std::uint8_t pixel : pixels()) {
    planar[at / 90 * 90 + at % 3 * 30 + at % 90 / 3] = pixel;
    fortran[at / 90 + 3 * (at / 18 % 5 + 5 * (at / 3 % 6 + 6 * (at % 3)))] = pixel;
    ++at;
  }
  const std::string shape = "(3, 5, 6, 3)";
  for (const std::string& file :
       {npy_bytes("<f4", shape, scaled<float>(1)), npy_bytes("<f4", shape, scaled<float>(1 / 255.0)),
        npy_bytes("<f8", shape, scaled<double>(1 / 255.0)), npy_bytes("<i8", shape, scaled<std::int64_t>(1)),
        npy_bytes(">u2", shape, swapped), npy_bytes("<f4", shape, scaled<float>(1 / 127.5, -1)),
        npy_bytes("|u1", "(3, 3, 5, 6)", raw_bytes(planar)), npy_bytes("|u1", shape, raw_bytes(fortran), true)}) {
    EXPECT_THAT(pair(file, labels).images.pixels, testing::Pointwise(testing::FloatNear(1.1), pixels()))
        << file.substr(10, 60);
  }
}

TEST_F(Numpy, LabelsComeBackAsTheyWereGiven) {
  const auto given = [&](std::string_view type, std::string_view shape, const std::string& bytes) {
    const Dataset data = pair(images, npy_bytes(type, shape, bytes));
    std::vector<std::string> names;
    names.reserve(data.images.labels.size());
    for (const int label : data.images.labels) names.push_back(data.classes[label]);
    return names;
  };
  EXPECT_THAT(pair(images, labels).classes, ElementsAre("-1", "2", "10"));
  EXPECT_THAT(given("|u1", "(3, 1)", "\1\7\1"), ElementsAre("1", "7", "1"));
  EXPECT_THAT(given("<f4", "(3,)", raw_bytes<float>({3, 1, 2})), ElementsAre("3", "1", "2"));
  EXPECT_THAT(given(">i2", "(3,)", "\0\1\1\0\0\2"s), ElementsAre("1", "256", "2"));
  EXPECT_THAT(given("<f4", "(3, 2)", raw_bytes<float>({0, 1, 1, 0, 0, 1})), ElementsAre("1", "0", "1"));
  EXPECT_THAT(given("<U2", "(3,)", raw_bytes<char32_t>({U'猫', 0, U'o', U'x', U'é', 0})), ElementsAre("猫", "ox", "é"));
  EXPECT_THAT(given("|S3", "(3,)", "ox\0cowox\0"s), ElementsAre("ox", "cow", "ox"));
}

TEST_F(Numpy, WhatCannotBeReadIsNamed) {
  const auto why = [&](const std::string& x, const std::string& y) { return refusal([&] { (void)pair(x, y); }); };
  EXPECT_THAT(why(images, npy_bytes("|O", "(3,)", "pickle")), HasSubstr("y.npy holds Python objects"));
  EXPECT_THAT(why(images, npy_bytes("|u1", "(3, 2)", "\1\1\0\1\1\0"s)), HasSubstr("not one-hot"));
  EXPECT_THAT(why(images, npy_bytes("<f4", "(3,)", raw_bytes<float>({0.5, 1, 2}))), HasSubstr("the label 0.5"));
  EXPECT_THAT(why(images, npy_bytes("|u1", "(2,)", "ab")), HasSubstr("has 3 images, but"));
  EXPECT_THAT(why(images.substr(0, images.size() - 1), labels), HasSubstr("X.npy is cut short"));
  EXPECT_THAT(why(npy_bytes("|u1", "(99999999999, 99, 99)", ""), labels), HasSubstr("header promises"));
  EXPECT_THAT(why("\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s, labels), HasSubstr("header over the limit"));
  EXPECT_THAT(why(npy_bytes("<f4", "(3, 5, 6, 3)", scaled<float>(NAN)), labels), HasSubstr("NaN"));
}

TEST_F(Numpy, AnotherScaleThanTheModelsIsRefused) {
  const std::string unit = npy_bytes("<f4", "(3, 5, 6, 3)", scaled<float>(1 / 255.0));
  const std::string whole = npy_bytes("<f4", "(3, 5, 6, 3)", scaled<float>(1));
  options.fixed = Preparer{Shape{3, 5, 6}};
  EXPECT_THAT(refusal([&] { (void)pair(unit, labels); }), HasSubstr("fitted on values from 0 to 255"));
  EXPECT_EQ(pair(whole, labels).images.pixels, pixels());
  options.fixed->preprocessing.range = kUnitRange;
  EXPECT_THAT(refusal([&] { (void)pair(whole, labels); }), HasSubstr("fitted on values from 0 to 1"));
  EXPECT_EQ(pair(unit, labels).images.pixels, pixels());
}

using Cifar = Readers;

TEST_F(Cifar, ReadsBothSetsWithTheirNames) {
  const std::string planes = std::string(1024, 1) + std::string(1024, 2) + std::string(1024, 3);
  write({{"ten/data_batch_1.bin", '\1' + planes + '\0' + planes},
         {"ten/test_batch.bin", '\1' + planes},
         {"ten/batches.meta.txt", "plane\ncar\n\n"},
         {"hundred/train.bin", "\0\1"s + planes},
         {"hundred/fine_label_names.txt", "apple\npear\n"},
         {"hundred/coarse_label_names.txt", "fruit\n"}});
  EXPECT_THAT(summary_of(read("ten")), ElementsAre("train car 1", "train plane 1", "test car 1"));
  EXPECT_EQ(read("hundred").images.pixels, filled({1, 2, 3}, 1024));
  EXPECT_THAT(read("hundred").classes, ElementsAre("pear"));
  options.settings.labels = "coarse";
  EXPECT_THAT(read("hundred").classes, ElementsAre("fruit"));
  folder.write("ten/data_batch_2.bin", planes);
  EXPECT_THAT(complaint("ten"), HasSubstr("data_batch_2.bin is cut short"));
}

struct PixelRows : Readers {
  /// Sixteen cells that start so and count up.
  static std::string cells(int first, std::string_view prefix = "", std::string_view delimiter = ",") {
    std::vector<std::string> all(16);
    for (int i = 0; i < 16; ++i) all[i] = fmt::format("{}{}", prefix, first + i);
    return fmt::format("{}", fmt::join(all, delimiter));
  }
};

TEST_F(PixelRows, KagglesUnlabelledTestFileIsNoSplit) {
  write({{"train.csv", fmt::format("label,{}\n7,{}\n3,{}\n", cells(0, "pixel"), cells(100), cells(50))},
         {"test.csv", fmt::format("{}\n{}\n", cells(0, "pixel"), cells(9))},
         {"sample_submission.csv", "ImageId,Label\n1,0\n"}});
  EXPECT_THAT(summary_of(read()), ElementsAre("train 7 100", "train 3 50"));
  EXPECT_EQ(read("train.csv").images.shape, Shape(1, 4, 4));
}

TEST_F(PixelRows, OtherWaysOfSavingThemAgree) {
  for (const std::string& text :
       {fmt::format("7,{}\n3,{}", cells(100), cells(50)),
        fmt::format("\xEF\xBB\xBFMy digits\r\n\r\nlabel;{}\r\n7;{}\r\n;;\r\n3;{}\r\n", cells(0, "p", ";"),
                    cells(100, "", ";"), cells(50, "", ";")),
        fmt::format(",{},class\n0,{},7\n1,{},3\n", cells(0), cells(100), cells(50)),
        fmt::format("{},digit\n{},7\n{},3", cells(0, "pixel"), cells(100), cells(50)),
        fmt::format("digit,{}\n7,{}\n3,{}", cells(0), cells(100), cells(50)),
        fmt::format("7.00e+00,{}.0\n3.0,{}.0", cells(100, "", ".0,"), cells(50, "", ".0,"))}) {
    folder.write("digits.csv", text);
    EXPECT_THAT(summary_of(read()), ElementsAre("train 7 100", "train 3 50")) << text;
  }
  folder.write("digits.csv", fmt::format("7,{}\n3,1,2\n", cells(100)));
  EXPECT_THAT(complaint(), HasSubstr("has 3 cells in row 2"));
}

}  // namespace
}  // namespace evoconv
