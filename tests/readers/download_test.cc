#include "readers/download.h"

#include <httplib.h>

#include <atomic>
#include <thread>

#include "support/formats.h"

namespace evoconv {
namespace {

struct Download : Readers {
  Download() {
    server.Get("/letters/abc", [this](const httplib::Request& /*request*/, httplib::Response& response) {
      ++requests;
      response.set_content(served, "text/plain");
    });
    options.settings.mirror = fmt::format("http://127.0.0.1:{}", server.bind_to_any_port("127.0.0.1"));
    thread = std::jthread([this] { server.listen_after_bind(); });
    while (!server.is_running()) std::this_thread::yield();
  }
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;
  ~Download() override { server.stop(); }

  [[nodiscard]] std::string failure() const {
    try {
      download(data, folder.path(), options);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }

  PublishedData data{"letters", "", {{"abc", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}}};
  std::string served = "abc";
  std::atomic<int> requests = 0;
  httplib::Server server;
  std::jthread thread;
};

TEST_F(Download, HappensOnce) {
  EXPECT_EQ(failure(), "");
  EXPECT_EQ(failure(), "");
  EXPECT_EQ(read_file(folder / "abc"), "abc");
  EXPECT_EQ(requests, 1);
}

TEST_F(Download, AWrongChecksumLeavesNoFile) {
  served = "abd";
  EXPECT_THAT(failure(), HasSubstr("checksum"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_F(Download, AFailureSaysWhereToPutTheFilesAndThenTheyAreUsed) {
  setenv("XDG_CACHE_HOME", folder.path().c_str(), 1);
  EXPECT_THAT([&] { read_dataset("mnist", options); },
              testing::ThrowsMessage<Error>(AllOf(
                  HasSubstr("404"),
                  HasSubstr("t10k-labels-idx1-ubyte.gz some other way, into " + (folder / "evoconv/mnist").string()))));
  folder.write("evoconv/cifar10/cifar-10-binary.tar.gz",
               archive_bytes(".tar.gz", {{"bin/data_batch_1.bin", std::string(3073, 2)}}));
  EXPECT_THAT(summary_of(read_dataset("cifar10", options)), ElementsAre("train 2 2"));
}

}  // namespace
}  // namespace evoconv
