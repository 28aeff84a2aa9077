// Where labels come from: folders, tables, and the same inside archives.
#include "support/formats.h"

namespace evoconv {
namespace {

namespace fs = std::filesystem;

std::string dot(std::uint8_t grey) { return png_bytes({grey}, 2); }

using ClassFolders = Readers;

TEST_F(ClassFolders, SplitsGoByNameInAnyCaseAndClassesByNameNotPlace) {
  write({{"Training/1/a.JPG", dot(1)},
         {"Training/10/a", dot(2)},
         {"Training/2/a.dat", dot(3)},
         {"VALID/2/a.png", dot(4)},
         {"testing/10/a.png", dot(5)},
         {"testing/7/a.png", dot(6)}});
  EXPECT_THAT(read().classes, ElementsAre("1", "2", "7", "10"));
  EXPECT_THAT(summary_of(read()),
              ElementsAre("train 1 1", "train 2 3", "train 10 2", "validation 2 4", "test 7 6", "test 10 5"));
}

TEST_F(ClassFolders, ClutterWrappersSubfoldersAndLinksAreNeverAClassOrAnError) {
  write({{"data/README.md", "hello"},
         {"data/wrapper/ant/1.png", dot(1)},
         {"data/wrapper/bee/deep/er/2.png", dot(2)},
         {"data/wrapper/bee/.DS_Store", "x"},
         {"data/wrapper/bee/Thumbs.db", "x"},
         {"data/wrapper/bee/notes.txt", "x"},
         {"data/wrapper/docs/README", "x"},
         {"data/__MACOSX/ant/._1.png", "x"},
         {"data/wrapper/.ipynb_checkpoints/1.png", dot(9)},
         {"elsewhere/3.png", dot(3)}});
  fs::create_directory_symlink("ant", folder / "data/wrapper/latest");
  fs::create_directory_symlink("..", folder / "data/wrapper/ant/up");
  fs::create_directory_symlink(folder / "elsewhere", folder / "data/wrapper/ant/more");
  fs::create_symlink("gone", folder / "data/wrapper/ant/broken");
  const Dataset data = read("data");
  EXPECT_THAT(summary_of(data), ElementsAre("train ant 1", "train ant 3", "train bee 2"));
  EXPECT_TRUE(data.skipped.empty());
}

TEST_F(ClassFolders, AFewBadFilesAreListedAndManyAreAnError) {
  EXPECT_THAT(complaint(), HasSubstr("found no labelled images"));
  for (int i = 0; i < 8; ++i) folder.write(Path(i % 2 == 0 ? "a" : "b") / std::to_string(i), dot(i));
  write({{"a/cut.jpg", jpeg_bytes({9}).substr(0, jpeg_bytes({9}).size() - 4)}, {"b/empty.png", ""}});
  const Dataset data = read();
  EXPECT_EQ(data.images.pixels.back(), 7);
  EXPECT_THAT(data.skipped, ElementsAre(testing::FieldsAre(HasSubstr("a/cut.jpg"), HasSubstr("damaged JPEG")),
                                        testing::FieldsAre(HasSubstr("b/empty.png"), "empty file")));
  folder.write("b/phone.heic", "....ftypheic");
  EXPECT_THAT(complaint(), HasSubstr("3 of the 11 files"));
}

TEST_F(ClassFolders, WeekdaysAreNeverSilentlyTheClasses) {
  write({{"monday/good/1.png", dot(1)},
         {"monday/bad/1.png", dot(2)},
         {"tuesday/good/1.png", dot(3)},
         {"tuesday/bad/1.png", dot(4)}});
  EXPECT_THAT(complaint(),
              AllOf(HasSubstr("(monday, tuesday)"), HasSubstr("(bad, good)"), HasSubstr("--labels inner")));
  options.settings.labels = "outer";
  EXPECT_THAT(read().classes, ElementsAre("monday", "tuesday"));
  options.settings.labels = "inner";
  options.settings.group_by = "folder";
  const Dataset data = read();
  EXPECT_THAT(data.classes, ElementsAre("bad", "good"));
  EXPECT_EQ(data.groups[0], data.groups[1]);
  EXPECT_NE(data.groups[1], data.groups[2]);
}

TEST_F(ClassFolders, AnUnlabelledTestFolderIsNeitherASplitNorAClass) {
  for (const auto& [train, test] :
       {std::pair("one/train/", "one/test/"), {"two/", "two/test/"}, {"three/train/", "three/test/unknown/"}}) {
    write({{Path(train) / "cat/1.png", dot(1)}, {Path(train) / "dog/1.png", dot(2)}, {Path(test) / "1.png", dot(3)}});
    const Dataset data = read(*Path(train).begin());
    EXPECT_THAT(summary_of(data), ElementsAre("train cat 1", "train dog 2")) << test;
    EXPECT_THAT(data.warnings, ElementsAre(HasSubstr("1 image(s) are left out")));
  }
}

TEST_F(ClassFolders, SplitsMayStandInsideClassesAndAClassMayBeATrain) {
  write({{"one/cat/train/1.png", dot(1)},
         {"one/cat/test/1.png", dot(2)},
         {"one/dog/train/1.png", dot(3)},
         {"two/bus/1.png", dot(1)},
         {"two/train/1.png", dot(2)},
         {"three/seg_train/seg_train/sea/1.png", dot(1)},
         {"three/seg_test/seg_test/sea/1.png", dot(2)}});
  EXPECT_THAT(summary_of(read("one")), ElementsAre("train cat 1", "train dog 3", "test cat 2"));
  EXPECT_THAT(summary_of(read("two")), ElementsAre("train bus 1", "train train 2"));
  EXPECT_THAT(summary_of(read("three")), ElementsAre("train sea 1", "test sea 2"));
}

TEST_F(ClassFolders, ARegexGroupsByItsFirstCapture) {
  write({{"a/p1_x.png", dot(1)}, {"a/p2_x.png", dot(2)}, {"b/p1_y.png", dot(3)}});
  options.settings.group_by = R"(^(p\d+)_.)";
  const Dataset data = read();
  EXPECT_EQ(data.groups[0], data.groups[2]);
  EXPECT_NE(data.groups[0], data.groups[1]);
  options.settings.group_by = "patient";
  EXPECT_THAT(complaint(), HasSubstr("does not match"));
  options.settings.group_by = "(";
  EXPECT_THAT(complaint(), HasSubstr("valid regex"));
}

struct Tables : Readers {
  Tables() { write({{"images/001.png", dot(1)}, {"images/002.png", dot(2)}, {"images/é, b.PNG", dot(3)}}); }

  [[nodiscard]] std::string why(const std::string& text) const {
    folder.write("labels.csv", text);
    return complaint();
  }
};

TEST_F(Tables, EveryWayOfSavingOneGivesTheCleanResult) {
  for (const char* text :
       {"file,label\nimages/001.png,cat\nimages/002.png,dog\n\"images/é, b.PNG\",cat\n",
        "\uFEFFDatei;Tier\r\nimages\\001.png;cat\r\nimages\\002.png;dog\r\nimages\\é, b.PNG;cat\r\n",
        "My labels;;\r\nExported;today;\r\n\r\nLabel;File;\r\n cat ; 001 ;\r\n;;\r\ndog;002;\r\ncat;é, b;\r\n",
        "sep=\t\n002.png\tdog\n001.png\tcat\né, b.png\tcat",
        ",id,notes,class\r0,1,blurred,cat\r1,2,,dog\r2,\"é, b\",,cat\r",
        "image,cat,dog\nC:\\Users\\me\\images\\001.png,1,0\n./images/002.png,0,1\n\"é, b.PNG\",1.0,0.0\n"}) {
    folder.write("labels.csv", text);
    for (const char* path : {"", "labels.csv"}) {
      const Dataset data = read(path);
      EXPECT_THAT(summary_of(data), ElementsAre("train cat 1", "train dog 2", "train cat 3")) << text;
      EXPECT_TRUE(data.skipped.empty()) << text;
    }
  }
}

TEST_F(Tables, WhatIsAmbiguousGetsAMessageWithTheCause) {
  EXPECT_THAT(why("file,colour,size\n001.png,red,big\n"), HasSubstr("--labels COLUMN, from: colour, size"));
  options.settings.labels = "Size";
  EXPECT_THAT(read().classes, ElementsAre("big"));
  options.settings.labels = "";
  EXPECT_THAT(why("file,label\n001.png,cat\n001.png,dog\n"), HasSubstr("also labelled 'cat'"));
  EXPECT_THAT(why("file,label\n001.png,cat\n002.png,Cat\n"), HasSubstr("both 'Cat' and 'cat'"));
  EXPECT_THAT(why("file,label\n001.png,caf\xE9\n"), HasSubstr("not UTF-8"));
  EXPECT_THAT(why(std::string("\xFF\xFE"
                              "f\0,\0l\0",
                              8)),
              HasSubstr("UTF-16"));
  EXPECT_THAT(why("file,label\n001.png,cat\n002.png,dog, big\n"), HasSubstr("more cells than its header"));
  EXPECT_THAT(why("file,label\n007.png,cat\n001.png,cat\n"), HasSubstr("007.png: named in labels.csv, but not found"));
  folder.write("other/001.png", dot(9));
  EXPECT_THAT(why("file,label\n001.png,cat\n"), HasSubstr("which could be"));
}

TEST_F(Tables, AnIndexIsNotAFileNameAndAnOddSplitOrAnOpenQuoteIsNamed) {
  folder.write("labels.csv", ",id,label\n1,2,dog\n2,1,cat\n");
  EXPECT_THAT(summary_of(read()), ElementsAre("train cat 1", "train dog 2"));
  EXPECT_THAT(why("id,label,part\n1,a,train\n2,b,test\n\"é, b\",a,dev\n"), HasSubstr("'dev' among the splits"));
  EXPECT_THAT(why("id,label\n1,\"a\n2,b\n"), HasSubstr("quote left open"));
}

TEST_F(Tables, NeitherNotesNorPredictionsReplaceClassFolders) {
  write({{"p/cat/1.png", dot(1)},
         {"p/dog/2.png", dot(2)},
         {"p/test_images/3.png", dot(3)},
         {"p/out.csv", "path,class,confidence\ncat/1.png,dog,0.6\n"}});
  EXPECT_THAT(summary_of(read("p")), ElementsAre("train cat 1", "train dog 2"));
  folder.write("p/notes.csv", "file,photographer\n1.png,ann\n2.png,ann\n");
  EXPECT_THAT(complaint("p"), HasSubstr("--labels outer or --labels 'photographer'"));
}

TEST_F(Tables, OneThatCannotBeUsedSaysWhy) {
  write({{"p/cat/1.png", dot(1)}, {"p/dog/2.png", dot(2)}});
  for (const auto& [text, reason] : Entries{{"file,label\nx.png,a\n", "a column of these images' names"},
                                            {"file,split\n1.png,train\n2.png,train\n", "none of its other columns"},
                                            {"file,label\n1.png,\nx.png,a\n", "no row has both"}}) {
    folder.write("p/labels.csv", text);
    EXPECT_THAT(read("p").warnings,
                ElementsAre(AllOf(HasSubstr("labels.csv"), HasSubstr(reason), HasSubstr("folders"))));
  }
  folder.write("images/labels.csv", "file,label\nx.png,a\n");
  EXPECT_THAT(complaint("images"), HasSubstr("labels.csv gives no labels, since"));
}

TEST_F(Tables, AnAccentIsTheSameInsideItsLetterAndAfterIt) {
  const std::string inside = "\u00E9";
  const std::string after = "e\u0301";
  write(
      {{"p/train/" + after + "/1.png", dot(1)}, {"p/train/z/2.png", dot(2)}, {"p/test/" + inside + "/3.png", dot(3)}});
  Dataset data = read("p");
  EXPECT_EQ(data.classes.size(), 2);
  EXPECT_EQ(data.class_counts(Split::test)[data.images.labels[data[Split::train][0]]], 1);
  EXPECT_TRUE(data.warnings.empty());
  for (const std::string& name : {inside, after}) {
    put_classes_first(data, {"z", name});
    EXPECT_THAT(data.classes, ElementsAre("z", name));
  }
  folder.write("images/labels.csv", "file,label\n\"" + after + ", b.PNG\",cat\n001.png,dog\n");
  EXPECT_THAT(summary_of(read("images")), ElementsAre("train dog 1", "train cat 3"));
}

TEST_F(Tables, ColumnsGiveSplitsAndGroups) {
  folder.write("labels.csv", "file,set,patient,diagnosis\n001,train,A,ill\n002,Test,B,well\n\"é, b\",train,A,well\n");
  options.settings.group_by = "patient";
  const Dataset data = read();
  EXPECT_THAT(summary_of(data), ElementsAre("train ill 1", "train well 3", "test well 2"));
  EXPECT_EQ(data.groups[0], data.groups[2]);
  EXPECT_NE(data.groups[0], data.groups[1]);
}

TEST_F(Tables, ACompetitionsLayoutIsUnderstood) {
  write({{"k/train/1.png", dot(1)},
         {"k/train/2.png", dot(2)},
         {"k/test/1.png", dot(3)},
         {"k/train.csv", "id,label\n1,2\n2,1\n"},
         {"k/test.csv", "id\n1\n"},
         {"k/sample_submission.csv", "id,label\n1,0\n"}});
  EXPECT_THAT(summary_of(read("k")), ElementsAre("train 2 1", "train 1 2"));
}

using Archives = Readers;

TEST_F(Archives, EachLayoutReadsAsItDoesUnpacked) {
  const std::string images = npy_bytes("|u1", "(2, 1, 1)", "ab");
  const std::vector<Entries> layouts{
      {{"d/train/b/1.png", dot(1)}, {"d/test/a/1.png", dot(2)}, {"d/train/a/1.png", dot(3)}, {"__MACOSX/d/._x", "x"}},
      {{"2.png", dot(1)}, {"1.png", dot(2)}, {"labels.csv", "1.png,a\n2.png,b\n"}},
      {{"d/train-labels-idx1-ubyte.gz", gzip_bytes(idx_bytes({2}, {1, 0}))},
       {"d/train-images-idx3-ubyte", idx_bytes({2, 1, 1}, {5, 6})}},
      {{"d/data.npz", archive_bytes(".npz", {{"x.npy", images}, {"y.npy", npy_bytes("|u1", "(2,)", "\1\2")}})}},
      {{"d/data_batch_1.bin", std::string(3073 * 400, 3)}}};
  for (int number = 0; const Entries& entries : layouts) {
    const Path plain = std::to_string(++number);
    for (const auto& [name, content] : entries) folder.write(plain / name, content);
    for (const char* kind : {".zip", ".tar", ".tar.gz", ".tar.xz", ".tar.bz2"}) {
      folder.write("packed", archive_bytes(kind, entries));
      EXPECT_EQ(summary_of(read("packed")), summary_of(read(plain))) << number << kind;
    }
  }
}

TEST_F(Archives, PathsAndLinksCannotLeave) {
  const Path secret = folder.write("secret.png", dot(99));
  Entries entries{
      {"b/link.png", "->../a/0.png"}, {"b/up.png", "->../../secret.png"}, {"b/absolute.png", "->" + secret.string()}};
  for (int i = 0; i < 8; ++i) entries.emplace_back(fmt::format("a/{}.png", i), dot(i));
  folder.write("data.tar", archive_bytes(".tar", entries));
  const Dataset data = read("data.tar");
  EXPECT_EQ(summary_of(data).back(), "train b 0");
  EXPECT_THAT(data.skipped,
              AllOf(testing::SizeIs(2), testing::Each(testing::FieldsAre(testing::_, HasSubstr("leads outside")))));
  folder.write("data.zip", archive_bytes(".zip", {{"a/../../secret.png", dot(1)}}));
  EXPECT_THAT(complaint("data.zip"), HasSubstr("leads outside it"));
  folder.write("data.zip", archive_bytes(".zip", {{"1.png", dot(1)},
                                                  {"l.csv", "1.png,a\n../secret.png,b\n" + secret.string() + ",b\n"}}));
  EXPECT_THAT(complaint("data.zip"), HasSubstr("2 of the 3 files"));
}

TEST_F(Archives, BombsAndCutArchivesAreRefused) {
  std::string zip = archive_bytes(".zip", {{"a/1.png", dot(1)}});
  zip.replace(zip.rfind("PK\1\2") + 24, 4, "\xFF\xFF\xFF\x7F");
  zip.replace(22, 4, "\xFF\xFF\xFF\x7F");
  folder.write("bomb.zip", zip);
  EXPECT_THAT(complaint("bomb.zip"), HasSubstr("expands past the limit"));
  Random random(0);
  for (const char* kind : {".zip", ".tar", ".tar.gz"}) {
    const std::string whole = archive_bytes(
        kind,
        {{"a/1.png", dot(1)}, {"b/1.png", png_bytes({1, 99, 99}, noise_images({1, 99, 99}, 1, 1, random).pixels)}});
    folder.write("cut", whole.substr(0, whole.size() / 2));
    EXPECT_THAT(complaint("cut"), HasSubstr("cut short")) << kind;
  }
}

}  // namespace
}  // namespace evoconv
