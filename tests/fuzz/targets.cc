#include "fuzz/targets.h"

#include "network/cost.h"
#include "network/model.h"
#include "readers/arrays/array_source.h"

namespace evoconv {
namespace {

/// Two files, whose bytes are parted by the first "@@@@".
class TwoFiles final : public Tree {
 public:
  TwoFiles(const char* first, const char* second, std::string_view bytes) : Tree("fuzz") {
    const std::size_t cut = std::min(bytes.find("@@@@"), bytes.size());
    contents_ = {bytes.substr(0, cut), bytes.substr(std::min(cut + 4, bytes.size()))};
    add(first);
    add(second);
  }

  [[nodiscard]] std::int64_t size(int file) const override { return std::ssize(contents_[file]); }
  std::unique_ptr<ByteStream> open(int file) override { return open_memory(contents_[file]); }

 private:
  std::array<std::string_view, 2> contents_;
};

bool load(TwoFiles files, decltype(find_idx) find) {
  const ArraySources sources = find(files, files.all_files(), {});
  return !sources.empty() && load_arrays(sources, {}).images.count() > 0;
}

}  // namespace

bool fuzz(std::string_view target, std::string_view bytes) {
  try {
    if (target == "idx") return load({"train-images-idx3-ubyte", "train-labels-idx1-ubyte", bytes}, find_idx);
    if (target == "npy") return load({"x.npy", "y.npy", bytes}, find_numpy);
    if (target == "cifar") return load({"data_batch_1.bin", "batches.meta.txt", bytes}, find_cifar);
    return cost_of(decode_model(bytes).network.graph).weights >= 0;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace evoconv
