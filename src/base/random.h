#pragma once

#include <array>
#include <cstdint>
#include <iterator>
#include <span>
#include <utility>

namespace evoconv {

/// Keeps the users of one seed apart.
enum class Stream : std::uint8_t { general, breeding, weights, order, augmentation, pooling };

/// Counter-based random numbers: (seed, stream, index) names a sequence that is the same on any thread or platform.
class Random {
 public:
  explicit Random(std::uint64_t seed, Stream stream = Stream::general, std::uint64_t index = 0);

  std::uint32_t bits();
  std::uint64_t seed();

  /// In [0, count).
  int below(std::ptrdiff_t count);
  /// In [low, high].
  int between(int low, int high) { return low + below(high - low + 1); }
  /// In (0, 1).
  double uniform();
  /// In (-limit, limit).
  double symmetric(double limit) { return limit * (2 * uniform() - 1); }
  double normal();
  bool chance(double probability) { return uniform() < probability; }
  /// An index drawn in proportion to `weights`, whose sum must be positive.
  int weighted(std::span<const double> weights);

  template <class Range>
  decltype(auto) pick(Range& range) {
    return range[below(std::ssize(range))];
  }

  template <class Range>
  void shuffle(Range& range) {
    for (auto i = std::ssize(range); i > 1; --i) std::swap(range[i - 1], range[below(i)]);
  }

 private:
  std::array<std::uint32_t, 2> key_;
  std::array<std::uint32_t, 4> counter_;
  std::array<std::uint32_t, 4> block_{};
  int unused_ = 0;
};

}  // namespace evoconv
