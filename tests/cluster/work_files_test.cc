#include "cluster/boinc/work_files.h"

#include <cmath>

#include "cluster/boinc/project.h"
#include "engine/job_json.h"
#include "support/support.h"

namespace evoconv::boinc {
namespace {

Job random_job(Random& random) {
  const Graph graph = random.chance(0.5) ? random_map_graph(random) : random_layer_graph(random);
  return {.id = random.below(1000),
          .network = {graph, WeightLayout(graph).unflatten(random_weights(graph, random))},
          .recipe = {.rate = random.uniform()},
          .seed = random.seed(),
          .end = 100,
          .scoring = {.images = 7}};
}

Weights doubled(Weights weights) {
  for (float& value : weights.values()) value *= 2;
  return weights;
}

TEST(WorkFiles, AResultChangesItsJobsWeightsAndNothingElse) {
  for_all_seeds(
      [](Random& random) {
        Job job = random_job(random);
        const Bytes sent = job_file(job);
        if (job.network.weights.empty()) return;
        job.network.weights = doubled(job.network.weights);
        const Job trained = read_result_file(sent, result_file(sent, job.network.weights.values()));
        EXPECT_EQ(trained.network.graph, job.network.graph);
        EXPECT_EQ(trained.network.weights, job.network.weights);
        EXPECT_EQ(encode_job(trained), encode_job(job));
      },
      20);
}

TEST(WorkFiles, ForgeriesAreRefusedWithTheirReason) {
  Random random(1);
  Job job;
  job.network.weights.set({WeightKind::filter}, {{2}, std::array{1.0F, 2.0F}});
  job.network.weights.set({WeightKind::norm_variance}, {{1}, std::array{1.0F}});
  const Bytes sent = job_file(job);
  const auto reason = [&](std::vector<float> values, ByteView answered) {
    return refusal([&] { read_result_file(sent, result_file(answered, values)); });
  };
  EXPECT_THAT(reason({3, 4, 5}, job_file(random_job(random))), HasSubstr("another job"));
  EXPECT_THAT(reason({3, 4}, sent), HasSubstr("too few"));
  EXPECT_THAT(reason({3, 4, 5, 6}, sent), HasSubstr("too many"));
  EXPECT_THAT(reason({3, std::numeric_limits<float>::infinity(), 5}, sent), HasSubstr("finite"));
  EXPECT_THAT(reason({3, 4, -1}, sent), HasSubstr("negative variance"));
  EXPECT_THAT(reason({1, 2, 1}, sent), HasSubstr("were sent"));
}

/// A forger can compute the checksum too, so it must not be what stands between the bytes and the parser.
TEST(WorkFiles, AnyBytesUnderAGoodChecksumAreRefused) {
  for_all_seeds([](Random& random) {
    const Job job = random_job(random);
    const Bytes sent = job_file(job);
    Bytes content = result_file(sent, doubled(job.network.weights).values());
    content.resize(content.size() - 12);
    content[random.below(16)] ^= 1 + random.below(255);
    if (random.chance(0.5)) content.resize(random.below(std::ssize(content)));
    std::ranges::copy(to_bytes(std::uint32_t{1}, checksum(content)), std::back_inserter(content));
    EXPECT_THAT(refusal([&] { read_result_file(sent, content); }), testing::Not(HasSubstr("damaged")));
  });
}

TEST(Rescoring, HugeEqualLogitsAreNoBetterThanChance) {
  EXPECT_NEAR(score_logits(std::vector(4, 1e20F), std::array{2}, 4).loss, std::log(4.0), 1e-6);
}

TEST(WorkName, IsFoundAtTheStartOfAnUploadsName) {
  const WorkName name{0xabc, 12, 0xdef, 7};
  EXPECT_EQ(WorkName::parse(name.text() + "_0_r99_0").value_or(WorkName()).text(), name.text());
  for (const char* text : {"", "evoconv_", "other_app_1", "evoconv_abc_12_def_7", "evoconv_../../x"})
    EXPECT_FALSE(WorkName::parse(text)) << text;
}

}  // namespace
}  // namespace evoconv::boinc
