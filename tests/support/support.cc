#include "support/support.h"

#include <rapidcheck.h>

#include <cstdlib>

#include "base/arithmetic.h"
#include "evoconv/error.h"

namespace evoconv {

std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(it was accepted)";
}

void for_all_seeds(const std::function<void(Random&)>& property, int cases) {
  const auto result = rc::detail::checkTestable(
      [&] {
        const auto seed = *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()));
        SCOPED_TRACE(testing::Message() << "seed " << seed);
        Random random(seed);
        property(random);
        return !testing::Test::HasFailure();
      },
      rc::detail::TestMetadata(), rc::detail::TestParams{.seed = 1, .maxSuccess = cases});
  if (!result.is<rc::detail::SuccessResult>()) ADD_FAILURE() << rc::toString(result);
}

TemporaryFolder::TemporaryFolder() {
  std::string name = (std::filesystem::temp_directory_path() / "evoconv-test-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw Error("cannot create a temporary folder");
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Path TemporaryFolder::write(const Path& name, std::string_view content) const {
  Path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  replace_file(file, content);
  return file;
}

Images noise_images(const Shape& shape, int count, int classes, Random& random) {
  Images images{shape, std::vector<std::uint8_t>(count * shape.size())};
  for (std::uint8_t& pixel : images.pixels) pixel = random.below(256);
  for (int i = 0; i < count; ++i) images.labels.push_back(i % classes);
  return images;
}

Dataset bars(int count, int classes, const Shape& shape, std::uint64_t seed) {
  Random random(seed);
  Dataset data;
  data.images = noise_images(shape, count, classes, random);
  for (int label = 0; label < classes; ++label) data.classes.push_back(std::to_string(label));
  for (int i = 0; i < count; ++i) {
    data[i < count / 5 ? Split::validation : Split::train].push_back(i);
    const int label = data.images.labels[i];
    for (std::int64_t at = 0; at < shape.size(); ++at) {
      const std::int64_t pixel = at / shape.channels;
      const bool is_bar = (label % 2 == 0 ? pixel / shape.width : pixel % shape.width) == 1 + label / 2 * 3;
      std::uint8_t& value = data.images.pixels[i * shape.size() + at];
      value = value / 2 + (is_bar ? 127 : 0);
    }
  }
  data.sources.push_back({"bars", count});
  return data;
}

Task task_for(const Dataset& data) {
  auto [mean, deviation] = channel_statistics(data);
  return {.input = {data.images.shape, mean, deviation},
          .classes = data.classes,
          .class_counts = data.class_counts(Split::train),
          .validation_images = count_of(data[Split::validation])};
}

std::string idx_bytes(const std::vector<std::uint32_t>& dimensions, const std::vector<std::uint8_t>& values) {
  std::string bytes{0, 0, 8, static_cast<char>(dimensions.size())};
  for (const std::uint32_t side : dimensions) {
    for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes += static_cast<char>(side >> shift);
  }
  return bytes + std::string(values.begin(), values.end());
}

void write_idx(const TemporaryFolder& folder, const std::string& prefix, const Images& images) {
  const std::uint32_t count = images.count();
  const std::uint32_t height = images.shape.height;
  const std::uint32_t width = images.shape.width;
  folder.write(prefix + "-images-idx3-ubyte", idx_bytes({count, height, width}, images.pixels));
  folder.write(prefix + "-labels-idx1-ubyte", idx_bytes({count}, {images.labels.begin(), images.labels.end()}));
}

}  // namespace evoconv
