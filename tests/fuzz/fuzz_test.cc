#include "fuzz/targets.h"
#include "support/support.h"

namespace evoconv {
namespace {

TEST(Fuzz, EachSeedIsAcceptedAndDamageToItNeverCrashes) {
  for (const char* target : kFuzzTargets) {
    int refused = 0;
    for (const auto& entry :
         std::filesystem::directory_iterator(Path(EVOCONV_SOURCE_DIR) / "tests/fuzz/seeds" / target)) {
      const std::string seed = read_file(entry.path());
      EXPECT_TRUE(fuzz(target, seed)) << entry.path();
      for_all_seeds([&](Random& random) {
        std::string bytes = seed;
        for (int changes = random.between(1, 3); changes > 0; --changes)
          random.pick(bytes) = static_cast<char>(random.bits());
        if (random.chance(0.2)) bytes.resize(random.below(std::ssize(bytes)));
        refused += fuzz(target, bytes) ? 0 : 1;
      });
    }
    EXPECT_GT(refused, 0) << target;
  }
}

}  // namespace
}  // namespace evoconv
