#include "readers/readers.h"

#include <spng.h>
#include <turbojpeg.h>
#include <zlib.h>

#include <cstdlib>

#include "support/support.h"

namespace evoconv {
namespace {

struct Readers : testing::Test {
  [[nodiscard]] Dataset read() const { return read_dataset(folder.path(), 2); }
  [[nodiscard]] std::string complaint() const {
    return refusal([&] { (void)read(); });
  }

  void gzip(const std::string& name) const {
    const std::string bytes = read_file(folder / name);
    gzFile file = gzopen((folder / (name + ".gz")).c_str(), "wb");
    gzwrite(file, bytes.data(), bytes.size());
    gzclose(file);
    std::filesystem::remove(folder / name);
  }

  TemporaryFolder folder;
};

struct Idx : Readers {
  Idx() { write_idx(folder, "train", images); }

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

/// Of one colour: grey, RGB or RGBA.
std::string png(const std::vector<std::uint8_t>& colour, std::uint32_t side = 8) {
  std::vector<std::uint8_t> pixels;
  for (std::uint32_t i = 0; i < side * side; ++i) pixels.insert(pixels.end(), colour.begin(), colour.end());
  spng_ctx* encoder = spng_ctx_new(SPNG_CTX_ENCODER);
  spng_set_option(encoder, SPNG_ENCODE_TO_BUFFER, 1);
  const auto type = colour.size() == 1   ? SPNG_COLOR_TYPE_GRAYSCALE
                    : colour.size() == 3 ? SPNG_COLOR_TYPE_TRUECOLOR
                                         : SPNG_COLOR_TYPE_TRUECOLOR_ALPHA;
  spng_ihdr header{side, side, 8, static_cast<std::uint8_t>(type), 0, 0, 0};
  spng_set_ihdr(encoder, &header);
  spng_encode_image(encoder, pixels.data(), pixels.size(), SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
  std::size_t size = 0;
  int error = 0;
  void* buffer = spng_get_png_buffer(encoder, &size, &error);
  std::string bytes(static_cast<const char*>(buffer), size);
  std::free(buffer);
  spng_ctx_free(encoder);
  return bytes;
}

std::string grey_jpeg(std::uint8_t grey) {
  const std::vector<std::uint8_t> pixels(64, grey);
  std::vector<std::uint8_t> buffer(tjBufSize(8, 8, TJSAMP_GRAY));
  std::uint8_t* start = buffer.data();
  unsigned long size = buffer.size();
  tjhandle encoder = tjInitCompress();
  tjCompress2(encoder, pixels.data(), 8, 0, 8, TJPF_GRAY, &start, &size, TJSAMP_GRAY, 100, TJFLAG_NOREALLOC);
  tjDestroy(encoder);
  return {start, start + size};
}

using ClassFolders = Readers;

TEST_F(ClassFolders, ReadsSplitsByNameAndFormatsByContent) {
  folder.write("wrapper/Training/ant/a.JPG", png({10, 20, 30}));
  folder.write("wrapper/Training/bee/deep/b.png", grey_jpeg(200));
  folder.write("wrapper/Training/bee/.DS_Store", "junk");
  folder.write("wrapper/Training/.ipynb_checkpoints/c.png", png({1}));
  folder.write("wrapper/test/bee/c.png", png({255, 0, 0, 0}));
  const Dataset data = read();
  EXPECT_THAT(data.classes, ElementsAre("ant", "bee"));
  EXPECT_THAT(data.class_counts(Split::test), ElementsAre(0, 1));
  EXPECT_TRUE(data.skipped.empty());
  const auto corner = [&](Split split, int i) {
    return std::vector(data.images.image(data[split][i]).begin(), data.images.image(data[split][i]).begin() + 3);
  };
  EXPECT_THAT(corner(Split::train, 0), ElementsAre(10, 20, 30));
  EXPECT_THAT(corner(Split::train, 1), ElementsAre(200, 200, 200));
  EXPECT_THAT(corner(Split::test, 0), ElementsAre(128, 128, 128));
}

TEST_F(ClassFolders, AFewBadFilesAreListedAndManyAreAnError) {
  for (int i = 0; i < 8; ++i) folder.write(Path(i % 2 == 0 ? "a" : "b") / std::to_string(i), grey_jpeg(i));
  folder.write("a/cut.jpg", grey_jpeg(9).substr(0, grey_jpeg(9).size() - 4));
  folder.write("b/empty.png", "");
  const Dataset data = read();
  EXPECT_EQ(data.images.count(), 8);
  ASSERT_EQ(data.skipped.size(), 2);
  EXPECT_THAT(data.skipped[0].reason, HasSubstr("damaged JPEG"));
  folder.write("b/cut.png", png({1}).substr(0, 45));
  EXPECT_THAT(complaint(), HasSubstr("3 of the 11 files"));
}

TEST_F(ClassFolders, MixedSizesAndEmptyFoldersAreRefused) {
  EXPECT_THAT(complaint(), HasSubstr("found no labelled images"));
  folder.write("a/1.png", png({1}));
  folder.write("b/2.png", png({1}, 9));
  EXPECT_THAT(complaint(), HasSubstr("2.png is 9x9"));
}

}  // namespace
}  // namespace evoconv
