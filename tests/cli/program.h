// The program as users run it.
#pragma once

#include <sys/wait.h>

#include <algorithm>

#include "base/json.h"
#include "network/model.h"
#include "support/support.h"

namespace evoconv {

struct Output {
  int status = 0;
  std::string out;
  std::string err;
};

struct Program : testing::Test {
  Program() {
    write_idx(folder, "bars/train", bars(400).images);
    write_idx(folder, "bars/t10k", bars(100, 4, {1, 12, 10}, 1).images);
  }

  [[nodiscard]] Output run(const std::string& arguments, const std::string& wrapper = "") const {
    const std::string command =
        fmt::format("cd '{}' && {} '{}' {} >out 2>err", folder.path().string(), wrapper, program, arguments);
    const int status = std::system(command.c_str());
    return {WEXITSTATUS(status), read_file(folder / "out"), read_file(folder / "err")};
  }

  Json json(const std::string& arguments) const {  // NOLINT(modernize-use-nodiscard)
    const Output output = run(arguments + " --json");
    EXPECT_EQ(output.status, 0) << output.err;
    return Json::parse(output.out);
  }

  void expect_refusal(const std::string& arguments, const std::string& cause) const {
    const Output output = run(arguments);
    EXPECT_EQ(output.status, 2) << arguments;
    EXPECT_EQ(output.out, "");
    const std::string message = output.err.substr(std::min(output.err.find("evoconv: "), output.err.size()));
    EXPECT_THAT(message, HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(message, '\n'), 1) << output.err;
  }

  [[nodiscard]] Weights weights(const std::string& run) const {
    return load_model(folder / run / "best.safetensors").network.weights;
  }

  TemporaryFolder folder;
  std::string program = EVOCONV_PROGRAM;
};

}  // namespace evoconv
