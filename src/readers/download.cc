#include "readers/download.h"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "base/error.h"

namespace evoconv {

std::optional<PublishedData> published_data(std::string_view name) {
  const auto idx_files = [](const std::array<const char*, 4>& sums) {
    return std::vector<PublishedData::File>{{"train-images-idx3-ubyte.gz", sums[0]},
                                            {"train-labels-idx1-ubyte.gz", sums[1]},
                                            {"t10k-images-idx3-ubyte.gz", sums[2]},
                                            {"t10k-labels-idx1-ubyte.gz", sums[3]}};
  };
  const std::vector<PublishedData> all{
      {"mnist", "https://storage.googleapis.com/cvdf-datasets/mnist",
       idx_files({"440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
                  "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
                  "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
                  "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"})},
      {"fashion-mnist", "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
       idx_files({"3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
                  "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
                  "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
                  "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5"})},
      {"cifar10",
       "https://www.cs.toronto.edu/~kriz",
       {{"cifar-10-binary.tar.gz", "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"}}},
      {"cifar100",
       "https://www.cs.toronto.edu/~kriz",
       {{"cifar-100-binary.tar.gz", "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec"}}}};
  const auto found = std::ranges::find(all, name, &PublishedData::name);
  return found == all.end() ? std::nullopt : std::optional(*found);
}

Path cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != 0) return Path(cache) / "evoconv";
  const char* home = std::getenv("HOME");
  if (home == nullptr) refuse("there is no cache folder for downloads; set HOME or XDG_CACHE_HOME");
  return Path(home) / ".cache" / "evoconv";
}

void download(const PublishedData& data, const Path& folder, const ReadOptions& options) {
  const std::string base = options.settings.mirror.empty() ? data.url : options.settings.mirror + "/" + data.name;
  std::vector<std::string> names(data.files.size());
  std::ranges::transform(data.files, names.begin(), &PublishedData::File::name);
  for (const PublishedData::File& file : data.files) {
    if (std::filesystem::exists(folder / file.name)) continue;
    const auto [bytes, problem] = fetch(base + "/" + file.name, file, options);
    if (!problem.empty()) {
      fail("cannot download {}/{}: {}. Fetch {} some other way, into {}", base, file.name, problem,
           fmt::join(names, ", "), folder.string());
    }
    std::filesystem::create_directories(folder);
    replace_file(folder / file.name, bytes);
  }
}

}  // namespace evoconv
