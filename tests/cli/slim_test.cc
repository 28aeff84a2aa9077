#include "base/text.h"
#include "cli/program.h"
#include "support/formats.h"

namespace evoconv {
namespace {

/// Copied elsewhere, as its users do.
struct SlimProgram : Program {
  SlimProgram() {
    std::filesystem::copy(Path(EVOCONV_SLIM_PROGRAM).parent_path(), home, std::filesystem::copy_options::recursive);
    program = (home / "evoconv").string();
  }

  void expect_absent(const std::string& arguments, const std::string& option) const {
    const Output output = run(arguments, "XDG_CACHE_HOME=cache");
    EXPECT_EQ(output.status, 1) << arguments;
    EXPECT_THAT(output.err, AllOf(HasSubstr("this build"), HasSubstr(option)));
  }

  Path home = folder / "slim";
};

TEST_F(SlimProgram, NeedsOnlyGlibcAndTheFewLibrariesThatItCarries) {
  const std::string listing = run("", "ldd").out;
  EXPECT_THAT(listing, HasSubstr("libc.so"));
  const auto carried =
      testing::ContainsRegex(R"(^\slib(fmt|gcc_s|hwy|stdc\+\+|tbb|tomlplusplus)\.so.* => .*/slim/lib/)");
  const auto glibc = testing::ContainsRegex(R"(linux-vdso|ld-linux|lib(c|m|mvec|dl|rt|pthread)\.so)");
  for (const std::string_view line : split_text(listing, "\n"))
    EXPECT_THAT(std::string(line), testing::AnyOf(carried, glibc));
}

TEST_F(SlimProgram, SearchesAndSaysWhichPartItLacks) {
  const std::string images = "bars/train-images-idx3-ubyte";
  folder.write(images + ".gz", gzip_bytes(read_file(folder / images)));
  std::filesystem::remove(folder / images);
  EXPECT_GT(json("search bars --evaluations 1 --max-weights 2000 --set layered.training.batch=16 --out run")
                .at("test_accuracy"),
            0.9);
  folder.write("two.npy", npy_bytes("|u1", "(2, 12, 10)", raw_bytes(bars(2).images.pixels)));
  EXPECT_EQ(json("predict run two.npy").at(1).at("class"), "1");
  json("export run --out model.c");

  expect_absent("export run --out model.onnx", "EVOCONV_ONNX");
  folder.write("one.png", png_bytes({1}));
  expect_absent("predict run one.png", "EVOCONV_IMAGES");
  folder.write("data.zip", archive_bytes("data.zip", {{"a", "b"}}));
  expect_absent("inspect data.zip", "EVOCONV_ARCHIVES");
  folder.write("rows.csv", "1,2\n");
  expect_absent("inspect rows.csv", "EVOCONV_TABLES");
  expect_absent("inspect mnist", "EVOCONV_DOWNLOADS");
}

}  // namespace
}  // namespace evoconv
