#pragma once

#include <vector>

#include "base/files.h"
#include "readers/options.h"

namespace evoconv {

/// A data set that can be asked for by name.
struct PublishedData {
  struct File {
    std::string name;
    std::string sha256;
  };

  std::string name;
  std::string url;  ///< of the folder that holds the files
  std::vector<File> files;
};

std::optional<PublishedData> published_data(std::string_view name);

/// $XDG_CACHE_HOME/evoconv, or ~/.cache/evoconv.
Path cache_folder();

struct Fetched {
  std::string bytes{};
  std::string problem{};  ///< empty if the bytes are the published ones
};
Fetched fetch(const std::string& url, const PublishedData::File& file, const ReadOptions& options);

/// Downloads the files that `folder` lacks. A file gets its name only once its checksum is right.
void download(const PublishedData& data, const Path& folder, const ReadOptions& options);

}  // namespace evoconv
