#include <openssl/evp.h>

#include "readers/images/decoder.h"
#include "report/diagram.h"
#include "report/markup.h"
#include "report/statistics.h"
#include "support/support.h"

namespace evoconv {
namespace {

TEST(Statistics, IntervalsMatchTextbookValues) {
  EXPECT_NEAR(share_interval(0.9, 100).low, 0.8256, 1e-4);
  EXPECT_NEAR(share_interval(0.9, 100).high, 0.9448, 1e-4);
  EXPECT_NEAR(mean_interval(std::array{1.0, 2.0, 3.0}).value_or(Interval()).high, 4.484, 1e-3);
  EXPECT_NEAR(mean_interval(std::array{0.0, 0.0, 0.0, 0.0, 0.0, 2.0, 2.0, 2.0, 2.0, 2.0}).value_or(Interval()).high,
              1.754, 2e-3);
  EXPECT_FALSE(mean_interval(std::array{1.0}));
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size() / 4 * 3, '\0');
  EXPECT_EQ(EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                            reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size())),
            bytes.size());
  return bytes.substr(0, bytes.size() - std::ranges::count(text, '='));
}

TEST(Pictures, DecodeToTheirFirstChannelOrTheirFirstThree) {
  for_all_seeds([](Random& random) {
    const Shape shape{random.between(1, 4), random.between(1, 9), random.between(1, 9)};
    const Images images = noise_images(shape, 1, 2, random);
    const std::string uri = png_uri(images.pixels, shape);
    const std::string png = from_base64(uri.substr(uri.find(',') + 1));
    EXPECT_TRUE(png.ends_with("IEND\xAE\x42\x60\x82"));
    std::vector<std::uint8_t> shown;
    for (int at = 0; at < shape.size(); ++at) {
      if (at % shape.channels < (shape.channels >= 3 ? 3 : 1)) shown.push_back(images.pixels[at]);
    }
    EXPECT_EQ(open_image(png)->decode({}).pixels, shown);
  });
}

TEST(Diagrams, ClassNamesStayText) {
  Random random(0);
  const Model model{{random_map_graph(random), {}}, {"<b>&", "a\"];\\", "猫"}, "exact", ""};
  EXPECT_THAT(to_dot(diagrams_of(model)), AllOf(HasSubstr(R"("<b>&amp;")"), HasSubstr(R"("a\"];\\")")));
  EXPECT_THAT(to_svg(diagrams_of(model)),
              AllOf(HasSubstr("&#60;b&#62;&#38;"), HasSubstr("猫"), testing::Not(HasSubstr("<b>"))));
}

TEST(Diagrams, APathGenomeIsDrawnWholeAndAsItsPathsEvenWithACycle) {
  Model model{{{plain_input({1, 9, 9}), {}, {}}, {}}, {"a", "b"}, "convneat", R"({
    "nodes": [{"id": 2, "kernel": [3, 3], "units": 0}, {"id": 3, "kernel": [1, 2], "units": 0}],
    "paths": [{"id": 4, "nodes": [2, 3]}, {"id": 5, "nodes": [3, 2]}, {"id": 6, "nodes": []}]})"};
  const std::vector<Diagram> diagrams = diagrams_of(model);
  ASSERT_EQ(diagrams.size(), 2);
  EXPECT_EQ(diagrams[0].boxes.size(), 4);
  EXPECT_EQ(diagrams[0].arrows.size(), 7);
  EXPECT_EQ(diagrams[1].boxes.size(), 10);
  EXPECT_THAT(to_svg(diagrams), HasSubstr("Its paths"));
}

}  // namespace
}  // namespace evoconv
